# frozen_string_literal: true

require "active_support/concurrency/share_lock"

module Soak
  # Redefines the shop's constants and methods. As middleware, it names the edition that a response must be from.
  class Edition
    COUNT = 3
    LOCK = ActiveSupport::Concurrency::ShareLock.new

    class << self
      attr_accessor :number

      # Waits for the requests that are inside the application. Others wait here, under the frames of the middleware.
      def switch_to(number)
        LOCK.exclusive do
          Product.send(:remove_const, :TAX_PERCENT) if self.number
          load File.expand_path("../editions/#{number}.rb", __dir__)
          self.number = number
        end
      end
    end

    def initialize(app)
      @app = app
    end

    def call(env)
      LOCK.sharing { @app.call(env).tap { |_, headers| headers["x-edition"] = Edition.number.to_s } }
    end
  end
end

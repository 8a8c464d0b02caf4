# frozen_string_literal: true

module Rutile
  # Where the native library is, or why there is none. The installer and the loader share it.
  module Installation
    # The series of Ruby that there is a library for, each in a folder of that name.
    SERIES = %w[3.4 4.0].freeze
    OWN_SERIES = RUBY_VERSION.split(".").first(2).join(".")
    LIBRARY = File.join(__dir__, OWN_SERIES, "rutile_native.so")
    REBUILD = "run `gem pristine rutile` or `bundle pristine rutile`, or in a checkout `cargo xtask build`"

    class << self
      # Why the library is of no use to this Ruby, if it is not.
      def platform_problem
        if !RUBY_PLATFORM.start_with?("x86_64-linux", "aarch64-linux")
          "this Ruby is built for #{RUBY_PLATFORM}; use one for x86_64-linux or aarch64-linux"
        elsif RUBY_ENGINE != "ruby" || !SERIES.include?(OWN_SERIES)
          "this is #{RUBY_ENGINE} #{RUBY_ENGINE_VERSION}; use CRuby #{SERIES.join(" or ")}"
        elsif !defined?(RubyVM::YJIT)
          "this Ruby was built without YJIT, whose hooks Rutile uses; use a build that has it"
        end
      end

      # Why requiring the library raised `error`.
      def load_problem(error)
        return "it has no native library for Ruby #{OWN_SERIES}; #{REBUILD}" unless File.exist?(LIBRARY)

        "its native library did not load (#{error.message[/.*/]}); install the source gem, which builds one"
      end
    end
  end
  private_constant :Installation
end

# frozen_string_literal: true

require "rails"
require "active_record/railtie"
require "action_controller/railtie"
require "action_view/railtie"

Bundler.require(*Rails.groups)

require_relative "../lib/edition"

module Shop
  # A shop whose answers depend on nothing but the request and the edition of its code.
  class Application < Rails::Application
    config.load_defaults 7.2 # which turns config.yjit on
    config.yjit = false if ENV.fetch("SOAK_ENGINE") == "interpreter"

    config.eager_load = true
    config.enable_reloading = false
    config.secret_key_base = SecureRandom.hex(64)
    config.cache_store = :null_store
    config.logger = ActiveSupport::TaggedLogging.new(ActiveSupport::Logger.new($stderr))
    config.log_level = :warn
    config.action_dispatch.log_rescued_responses = false
    config.action_controller.allow_forgery_protection = false # its tokens are random
    config.middleware.use Soak::Edition
  end
end

# frozen_string_literal: true

require_relative "config/application"

Rails.application.initialize!
Rails.application.load_seed
Soak::Edition.switch_to(0)

run Rails.application

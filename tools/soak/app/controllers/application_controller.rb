# frozen_string_literal: true

# The base of the shop's controllers.
class ApplicationController < ActionController::Base
  before_action { @categories = Category.order(:name) }
end

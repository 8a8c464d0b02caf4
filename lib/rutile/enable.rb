# frozen_string_literal: true

require_relative "../rutile"

Rutile.enable

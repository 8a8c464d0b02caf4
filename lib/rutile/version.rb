# frozen_string_literal: true

module Rutile
  VERSION = "0.1.0"
end

# frozen_string_literal: true

require_relative "../../rutile"

module Rutile
  class Bisect
    # Finds the replacements for the VM's functions that make a command fail.
    module Replacements
      class << self
        # The fewest that must be off for the command to pass. There are none if it fails without them all.
        def at_fault(command)
          all = Native.replacements.lines.map { |line| line[/[\w-]+/] }
          return [] unless CONFIRMATIONS.times.all? { passes_without?(command, all) }

          needed = all.inject(all) { |off, name| passes_without?(command, off - [name]) ? off - [name] : off }
          raise DeadEnd, FLAKY unless CONFIRMATIONS.times.all? { passes_without?(command, needed) }

          needed
        end

        def option(names) = "--no-replace=#{names.join(",")}"

        private

        def passes_without?(command, names)
          names.any? && !command.fails?("without #{names.size} of its replacements", [option(names)])
        end
      end
    end
  end
end

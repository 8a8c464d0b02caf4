# frozen_string_literal: true

require "rbconfig"
require_relative "../rutile"

module Rutile
  # `rutile doctor`: starts Rutile in this very Ruby, and says how that went.
  module Doctor
    BUILDS = <<~TEXT
      Rutile needs CRuby 3.4 or 4.0 for x86-64 or arm64 Linux, built with YJIT.
        These work:    conda-forge's for x86-64; one built with rustc on PATH, as Docker's and ruby-build's are
        If stripped:   install its debug file, or name that with --debug-file
        For an image:  run `rutile doctor` in it
    TEXT

    class << self
      # Prints the findings, and returns the exit status: 0 if compiled code ran, and otherwise 1.
      def run
        problem = Rutile.send(:start, { call_threshold: 1 }) || trial
        facts.each { |name, value| puts "#{"#{name}:".ljust(18)}#{value}" }
        puts "", "Replacements for the VM's functions:", *replacements unless problem
        puts "", problem ? "Rutile cannot start: #{problem}." : "Rutile can attach to this Ruby, and its code runs."
        puts "", BUILDS if problem&.include?("; use ") # The remedy is another Ruby.
        problem ? 1 : 0
      end

      private

      def facts
        settings = ENV.slice("RUTILE_OPTS", "RUBYOPT", "RUBY_YJIT_ENABLE").reject { |_, value| value.empty? }
        { "Rutile" => "#{VERSION} in #{File.dirname(__dir__, 2)}", "Ruby" => RUBY_DESCRIPTION,
          "Executable" => RbConfig.ruby, **settings }
      end

      def replacements
        Native.replacements.lines(chomp: true).map do |line|
          name, why = line.split(": ", 2)
          "  #{"#{name}:".ljust(16)}#{why ? "left out, because #{why}" : "in place"}"
        end
      end

      def trial
        before = Rutile.stats.fetch(:compiled_block_count)
        total = n = 0
        count = -> { total += n while (n += 1) <= 100 }
        count.call
        return if total == 5050 && Rutile.stats.fetch(:compiled_block_count) > before

        "it attached, but did not compile a small loop; check the options in RUTILE_OPTS"
      end
    end
  end
end

# frozen_string_literal: true

module Rutile
  # Goes in front of RubyVM::YJIT's own methods. The others reach Rutile through the VM, once it has started.
  module Yjit
    class << self
      # Rutile's options for the keywords of `enable`, or nil if YJIT would refuse them.
      def options(stats: false, log: false, mem_size: nil, call_threshold: nil, **unknown)
        return unless unknown.empty? && within?(mem_size, 1..2048) && within?(call_threshold, 1..)

        { stats: output(stats), log: output(log), mem_size: at_most(mem_size, 1024),
          call_threshold: at_most(call_threshold, (2**32) - 1) }.select { |_, value| value }
      end

      private

      def within?(number, range) = !number || (number.is_a?(Integer) && range.cover?(number))

      def at_most(number, most) = number && [number, most].min

      def output(wish) = wish && (wish == :quiet ? :quiet : true)
    end

    # Starts Rutile. Whatever it does not take is YJIT's to answer: a second call, a wrong argument, or a Ruby that
    # Rutile declines.
    def enable(**keywords)
      options = Yjit.options(**keywords) if !enabled? && Ractor.current == Ractor.main
      (options && Rutile.enable(**options)) || super
    end

    def stats_string = Rutile.enabled? && stats_enabled? ? Native.report : super
  end
  private_constant :Yjit
end

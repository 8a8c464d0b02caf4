# frozen_string_literal: true

# The part of Ruby 4.0's interface to Ractors that the tests use, for a Ruby that has the older one.
unless defined?(Ractor::Port)
  class Ractor
    alias value take
    def join = tap { take }

    # All ports of a Ractor share its one queue.
    class Port
      def initialize
        @owner = Ractor.current
        freeze
      end

      def send(object, move: false) = tap { @owner.send(object, move:) }
      alias << send
      def receive = Ractor.receive
    end
  end
end

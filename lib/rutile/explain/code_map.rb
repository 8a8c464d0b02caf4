# frozen_string_literal: true

module Rutile
  module Explain
    # Finds compiled code by address. Newer code hides what was at its addresses before.
    class CodeMap
      # Code is found by the 256 bytes that an address is in.
      CHUNK_BITS = 8

      def initialize = (@chunks = {})

      def add(code)
        first, last = [code.addresses.begin, code.addresses.end].map { |address| address >> CHUNK_BITS }
        first.upto(last) { |number| @chunks[number] = [code, *@chunks[number]] }
      end

      def at(address) = @chunks.fetch(address >> CHUNK_BITS, []).find { |code| code.addresses.cover?(address) }

      # Compiled code saves no pc for a routine that cannot raise, so the top frame may name an earlier line. `returns`
      # are words from the machine stack, from the innermost, and some of them are stale.
      def caller_among(returns, top)
        returns.each do |address|
          code = at(address)
          next unless code && code.spot.body == top.body && code.returns_to?(address)

          return code.region? ? code.caller_at(address, top) : top
        end
        top
      end
    end
  end
end

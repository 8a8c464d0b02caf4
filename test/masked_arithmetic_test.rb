# frozen_string_literal: true

require "test_helper"

class MaskedArithmeticTest < RutileTest
  def test_generators_and_hashes
    taken_in_both_tiers(<<~RUBY, :masked_arithmetic)
      MASK = 2**64 - 1
      def lcg(seed) = (seed * 6364136223846793005 + 1442695040888963407) & MASK
      def shift(x) = (x ^ (x << 13)) & 0xffff_ffff_ffff_ffff
      def fnv(hash, byte) = ((hash ^ byte) * 0x100000001b3) & MASK
      def mix(k) = (k * 0xcc9e2d51) & 0xffff_ffff
      seed = 1
      show { Array.new(90) { [seed = lcg(seed), shift(seed), fnv(seed, it), mix(seed >> 32)] }.last(9) }
    RUBY
  end

  def test_every_operator_sign_and_size
    same_as_interpreter(<<~'RUBY').counted(:masked_arithmetic)
      numbers = [0, 1, -1, 63, 64, FIXNUM_MAX, FIXNUM_MIN, 2**63, -2**63, 2**64 - 1, -2**64, 3**90, -3**90, 1.5, 2r]
      masks = [0, 255, FIXNUM_MAX, 2**62, 2**63, 2**64 - 1, 2**64, -2]
      forms = %w[+ - * | ^ &].flat_map { ["a #{it} b", "c #{it} (a * b)", "(a * b) #{it} #{-3**50}"] }
      (forms + ["a * b << 63", "a * b << 64", "a * b << -1", "a << b % 70 - 3"]).product(masks) do |form, mask|
        site = eval("->(a, b, c) { (#{form}) & #{mask} }")
        p numbers.product(numbers).map { |a, b| site.call(a, b, b) rescue $!.class }.inspect.sum(32)
      end
    RUBY
  end

  def test_redefinitions_are_seen
    ["def &(_) = :own", "def ^(_) = 5", "private :*", "Object.send(:remove_const, :MASK); ::MASK = 15"].each do |change|
      taken_in_both_tiers(<<~RUBY, :masked_arithmetic)
        MASK = 0xffff
        def mix(a, b) = (b ^ (a * a)) & MASK
        mix(1, 1)
        40.times { mix(2**70 + it, 9) }
        class Integer; #{change}; end
        show { mix(2**70 + 3, 9) }
      RUBY
    end
  end
end

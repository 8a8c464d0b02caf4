# frozen_string_literal: true

require "test_helper"

# A String literal that a core method only reads.
class UncopiedLiteralTest < RutileTest
  def test_readers_give_what_they_would_for_a_copy
    taken_in_both_tiers(<<~RUBY, :uncopied_literal)
      def read(s) = [s < "b", s <= "b", s > "b", s >= "bc", s <=> "b", s + "é", s.dup << "x", s.start_with?("b"), s.split("b")]
      def join(list) = list.join(", ").then { [it, it.frozen?] }
      30.times { read("abc"); join(%w[a b]) }
      ["", "a", "b", "b\\0", "bc", "é", "\\xff".b, "b".encode("UTF-16LE")].each { |s| show { s < "b" }; show { read(s) } }
      show { join([]) }
      class String; def <=>(other) = (p other.frozen?; 1); end
      show { read("a") }
    RUBY
  end

  def test_a_hash_never_gets_to_see_the_literal
    taken_in_both_tiers(<<~RUBY, :uncopied_literal)
      def read(hash) = [hash["key"], hash.key?("key")]
      30.times { read({ "key" => it }) }
      show { read(Hash.new { |_, key| key.frozen? }) }
      show { read({}.compare_by_identity.tap { it[-"key"] = 1 }) }
      class Key; def hash = "key".hash; end
      class String; def eql?(_) = (p frozen?; false); end
      show { read({ Key.new => 1 }) }
      class Hash; def default(key = nil) = key.frozen?; end
      show { read({}) }
    RUBY
  end
end

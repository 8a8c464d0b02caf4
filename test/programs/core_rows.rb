# Calls a core method on awkward receivers with awkward arguments. They are source text, so each call gets new ones.

class Plain
  def inspect = "plain"
end

class Agreeable < Plain
  def ==(_) = true
  def respond_to_missing?(name, _) = name == :absent
end

class List < Array; end
class Text < String; end
class Table < Hash; def default(*) = :own; end
PLAIN = Plain.new

INTEGERS = %w[7 -7 0 1 2 -1 62 64 9007199254740993 4611686018427387903 -4611686018427387904 4611686018427387904]
FLOATS = %w[2.5 -2.5 0.0 -0.0 7.0 1e300 1e-300 9007199254740992.0 4611686018427387904.0 Float::NAN -Float::INFINITY]
NUMBERS = INTEGERS + FLOATS + %w[nil 2r :a Agreeable.new receiver]
STRINGS = ['"abc"', '""', '"\u00e9t\u00e9"', '"\xff".b', '"ab" * 400', '"abc".freeze', 'Text.new("abc")',
           '"a".encode("US-ASCII")', '"\xe9"', '"ab".encode("UTF-16LE")', 'String.new("\u00e9", capacity: 999)']
OBJECTS = %w[PLAIN Plain.new Agreeable.new Plain.new.extend(Comparable) nil true false 7 2.5 1e300 :size "abc" [1]]
require "strscan"
class Scanner < StringScanner; end
SCANNERS = %w["ab\\nc" "" "\\u00e9\\n" "\\xff".b].flat_map do |text|
  ["Scanner.new(#{text})", "Scanner.new(#{text}).tap { it.scan_until(/(x)?(.?\\n|)/m) }"]
end
MODULES = %w[Plain Integer Float String Array Hash NilClass Comparable Object]

# By owner: the receivers, and the arguments.
OPERANDS = {
  "Integer" => [INTEGERS, NUMBERS],
  "Float" => [FLOATS, NUMBERS],
  "Numeric" => [INTEGERS + %w[2r], NUMBERS],
  "Comparable" => [%w[7 -7 0 4611686018427387904 9007199254740993 2.5 -0.0 Float::NAN "b" "" "cc"],
                   %w[7 0 9 -4611686018427387905 9007199254740992.0 2.5 0.0 Float::NAN nil "c" "a".freeze "c".freeze]],
  "Range" => [%w[1..7 1...7 7..1 7...7 (1..) (..7) 1.0..7 "a".."c" Class.new(Range).new(1,7) Range.allocate
                 -4611686018427387904...-4611686018427387904 0..4611686018427387903],
              NUMBERS + %w[6 8 2..3 "b"]],
  "Math" => [%w[Math], NUMBERS],
  "Array" => [%w[[1,2,3] [] [*1..99] [*1..99][1..] [1,2].freeze List[1,2] [nil,false] [:a,nil,3]
                 ["abc".b,"\u00e9",Text.new("x")] [1.0,"abc"]],
              %w[0 1 3 -1 -4 1.5 nil 0..1 2**64 :a "abc" "\u00e9" "x" [7]]],
  "Hash" => [%w[{a:1} {} Hash.new(5) (1..20).zip(1..20).to_h {a:1}.freeze Hash.new{7} {a:1,b:2,1=>3}.except(:b)
                {"abc"=>1} {Text.new("abc")=>1} {"abc"=>1,a:2}.compare_by_identity Table["abc",1]
                (1..12).zip(1..12).to_h.tap{it.delete(1)} ("aaa".."abz").zip(1..).to_h],
             %w[:a :b 1 1.0 nil "abc" "abc".b Text.new("abc") "made".succ.to_sym]],
  "Regexp" => [%w[/b/ /^\\w+$/ /(a)\\1/ /\\u00e9/ Class.new(Regexp).new("c")], STRINGS + %w[nil :abc 1]],
  "Set" => [%w[Set[] Set[:a,1,"abc"] Set[*1..40,nil] Set[Text.new("abc")] Set["abc",:b].compare_by_identity],
            %w[:a :b 1 1.0 nil "abc" "abc".b Text.new("abc")]],
  "Thread" => [%w[Thread Class.new(Thread){define_method(:inspect){"thread"}}.new{}.join], %w[:a "a" 1]],
  "String" => [STRINGS, STRINGS + %w[0 2 3 -1 -9 255 1.5 nil :abc /b/ /^$/]],
  "StringScanner" => [SCANNERS + ["Scanner.allocate"], %w[0 1 2 9 -1 1.5 nil :a]],
  "Symbol" => [%w[:size :other "made".succ.to_sym], OBJECTS],
  "Nil" => [%w[nil], OBJECTS],
  "True" => [%w[true], OBJECTS],
  "False" => [%w[false], OBJECTS],
  "Module" => [MODULES, OBJECTS],
  "Kernel" => [OBJECTS + %w[{a:1}], OBJECTS + MODULES + %w[:absent :puts :% receiver receiver.class]],
  "BasicObject" => [OBJECTS, OBJECTS]
}
MAKERS = Hash.new { |makers, source| makers[source] = eval("->(receiver) { #{source} }") }

# Shows the sign of a NaN, and what became of the receiver.
def outcome(site, operands)
  values = operands.each_with_object([]) { |source, made| made << MAKERS[source].call(made.first) }
  result = site.call(*values)
  result = :current if result.equal?(Thread.current)
  result = [result, result.encoding, result.valid_encoding?, result.frozen?] if String === result
  [result, ([result].pack("G").unpack1("H*") if Float === result), values.first]
rescue StandardError => e
  [e.class, e.message.gsub(/0x\h+/, ""), e.backtrace.first(2)]
end

def site(name, parameters, arguments)
  is_private = Object.private_method_defined?(name)
  call = is_private ? "__send__(:#{name}, #{arguments.join(", ")})" : "#{name}(#{arguments.join(", ")})"
  owner = Class.new
  owner.class_eval("def call(#{["receiver", *parameters].join(", ")}) = receiver.#{call}", "site")
  owner.new
end

# CRuby itself can crash once a bignum has failed to allocate.
def exhausts_memory?(name, operands)
  count = operands.last == "receiver" ? operands.first : operands.last
  %w[<< >>].include?(name) && INTEGERS.include?(operands.first) && count.to_f.abs > 1000
end

# Each call is made three ways: at a site that has seen the others, at a new one, and with constant arguments.
def try_row(owner, name, argc)
  receivers, arguments = OPERANDS.fetch(owner)
  parameters = Array.new(argc) { |index| "argument#{index}" }
  shared = site(name, parameters, parameters)
  arguments.repeated_permutation(argc) do |given|
    constant = site(name, [], given)
    receivers.each do |receiver|
      operands = [receiver, *given]
      next if exhausts_memory?(name, operands)

      fresh = site(name, parameters, parameters)
      p [name, operands, outcome(shared, operands), outcome(fresh, operands), outcome(constant, [receiver])]
    end
  end
end

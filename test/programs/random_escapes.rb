# Makes methods at random, in which variables hold short-lived objects or nil through branches and loops.

class Point
  attr_accessor :x, :y

  def initialize(x, y) = (@x = x; @y = y)
  def to_a = [x, y]
end

Pair = Struct.new(:x, :y)

# By kind: how one is made, read and written. OBJECT and VALUE are filled in.
KINDS = [
  [["[VALUE, VALUE]"], %w[OBJECT[0] OBJECT[1] OBJECT.size], %w[OBJECT[0] OBJECT[1]]],
  [["Point.new(VALUE, VALUE)"], %w[OBJECT.x OBJECT.y], %w[OBJECT.x OBJECT.y]],
  [["Pair.new(VALUE, VALUE)"], %w[OBJECT.x OBJECT.y], %w[OBJECT.x OBJECT.y]],
  [["(i..n)"], %w[OBJECT.begin OBJECT.cover?(1)], %w[r]],
  [["'abcdefgh'[i & 7]"], %w[OBJECT.ord OBJECT=='b'], %w[r]],
  [["{ x: VALUE, y: VALUE }"], %w[OBJECT[:x] OBJECT[:y] OBJECT.fetch(:z,7) take(**OBJECT)], %w[OBJECT[:x] OBJECT[:y]]],
  [["{ x: VALUE, y: VALUE }", "{ y: VALUE, x: VALUE }", "{ x: VALUE }", "{}"],
   %w[OBJECT[:x] OBJECT.fetch(:y,7) OBJECT.key?(:y) OBJECT.size take(**OBJECT)], %w[OBJECT[:x] OBJECT[:y]]]
]

class Writer
  def initialize(random)
    @random = random
    @kind = pick(*KINDS)
  end

  def method_named(name)
    starts = %w[a b c].map { "#{it} = #{pick("nil", object)}" }
    ending = pick("[s, r]", "[s, r, a]", "[s, r, a, b, c]", "s")
    ["def #{name}(n, k)", "i = s = 0; r = nil", *starts, block(0), block(0), ending, "end"].join("\n")
  end

  private

  def pick(*choices) = choices.sample(random: @random)
  def variable = pick("a", "b", "c")
  def value = pick(variable, variable, "i", "s", "n", "1", "(i + 2)", "(n * 0.5)")
  def object = pick(*(@random.rand < 0.9 ? @kind : pick(*KINDS))[0]).gsub("VALUE") { value }
  def condition = pick("k & #{1 << @random.rand(5)} == 0", "k.odd?", "i == 1", "k == 77", variable, "a.equal?(b)")
  def statement(depth) = depth > 2 || @random.rand < 0.6 ? simple : compound(depth)
  def block(depth) = Array.new(1 + @random.rand(3)) { statement(depth) }.join("\n")

  def simple(name = variable)
    pick("#{name} = #{object}", "#{name} = #{object}", "#{name} = #{pick(variable, "nil")}", "a, b = b, a",
         "r = #{pick(*@kind[1]).sub("OBJECT", name)} if #{name}", "@#{pick("p", "q")} = #{name}",
         "#{pick(*@kind[2]).sub("OBJECT", name)} = #{value} if #{name}",
         "s = s * 3 + (#{pick(name, "#{name}.nil?", "Array === #{name}")} ? 1 : 2)",
         "if #{condition} then @p = #{name} else @q = #{name} end")
  end

  def compound(depth, body = block(depth + 1))
    case @random.rand(4)
    when 0 then "if #{condition}\n#{body}\nelse\n#{block(depth + 1)}\nend"
    when 1 then "if #{condition}\n#{body}\nend"
    when 2 then "j#{depth} = 0\nwhile j#{depth} < n\ni = j#{depth}\n#{body}\nj#{depth} += 1\nend"
    else "#{pick("n.times", "[n, 1].each", "(0..n).each", "[n, 2].map", "1.upto(n)")} do |z|\ni = z\n#{body}\nend"
    end
  end
end

class Subject
  def take(x: 1, **rest) = [x, rest.size]

  def outcome(name, k)
    @p = @q = nil
    describe([(send(name, k % 3, k) rescue $!.class), @p, @q], {}.compare_by_identity)
  end

  # Shows which objects are the same, too.
  def describe(value, seen)
    return value.inspect unless [Array, Point, Pair, Hash, String].include?(value.class)
    return "##{seen[value]}" if seen.key?(value)

    seen[value] = seen.size
    String === value ? value : "#{value.class}(#{value.to_a.map { describe(it, seen) }.join(",")})"
  end
end

def try_methods(seed, count)
  random = Random.new(seed)
  count.times do |number|
    Subject.class_eval(Writer.new(random).method_named("m#{number}"))
    subject = Subject.new
    text = Array.new(130) { subject.outcome(:"m#{number}", it) }.join
    p [number, text.sum(32), text.size]
  end
end

# frozen_string_literal: false

# Runs every instruction of the VM. The comments name those that are hard to come by.

class Shape
  SIDES = 4
  @@made = 0

  def self.made = @@made

  def initialize(size = 1, scale: size * 2)
    @@made += 1
    @size = size * scale
  end

  def size(*) = defined?(@size) && @size
  def to_s = "shape"
  def area(by) = size * by
end

class Square < Shape
  def size(*) = super + 1
  def area(...) = super(...)
  def relay(...) = area(...)
end

def locals(a)
  b = 0
  [1].each do
    b += 1
    [2].each { a += b }
  end
  [a, b]
end

def blocks(&block)
  seen = [yield(1), block.call(2), block.arity]
  block = nil
  seen << block
end

def operators(a, b, list, text)
  list[0] = a
  [a + b, a - b, a * b, a / b, a % b, a == b, a != b, a < b, a <= b, a > b, a >= b, a & b, a | b, a.succ, !a, a.nil?,
   list[0], list.length, list.size, list.empty?, text =~ /(b)/, $1, text&.size]
end

def literals(a, list, options)
  [[1, 2], { a: 1 }, { a => 2 }, (a..3), "text", "<#{a}>", :"s#{a}", /#{a}/, [].freeze, {}.freeze, "x".freeze, -"y",
   [a, 2].max, [1, 2].include?(a), [*list, *list], [*list, a], [*list, **options]]
end

def collect(*list, **options) = [list, options]

def splats(list, block)
  [collect(*list, **nil, &block), collect(*list, 1, *list)]
end

def assignments(list, shape)
  a, b, c = list
  a, b, c = c, a, b
  list[0], list[1] = b, a
  list[2] ||= c
  d, e, f = a + 1, b + 1, c + 1
  [(list[0] += 1), d, e, f, shape::SIDES, defined?(shape.made), ($last = a), $last]
end

def branches(value, list)
  kind = case value
         when 1 then :one
         when 2 then :two
         end
  member = case value
           when *list, *list then :member
           end
  shape = case list
          in [first, *] then first
          end
  [kind, member, shape, value || 0, (true if (value == 1)..(value == 2))]
end

def handlers
  [1].each { break }
  raise "trouble"
rescue RuntimeError => e
  e.message
end

# Ruby 3.4 has instructions for a literal key, and keeps a `nop` only before such a block's body.
def by_literal(table) = (table["key"] = table["other"]; table.each { |(key, _)| key })

def sides = Shape::SIDES

def once(a) = /#{a}/o

2.times do
  p [Square.new.relay(2), Shape.made, "#{Shape.new}", locals(1), blocks { it * 2 }]
  p operators(7, 2, [0], "abc"), literals(1, [2], { b: 3 }), splats([1], nil)
  p assignments([1, 2, 3], Shape), branches(1, [1]), branches(3, [2]), handlers, sides, once(1), by_literal({})
  # Only the core library's own Ruby has invokebuiltin and its two delegating forms.
  p Time.new(2000, 1, 1, in: "UTC"), [3].sample(1), Float("1"), GC.config.class, Dir.open(".", &:path)
  # A literal is chilled only where no magic comment decides.
  p eval('"chilled"')
end

# frozen_string_literal: true

# What test/profiler_test.rb samples. Calls are on lines of their own, so that a stale line shows.

def leaf(a, b = 2, c: 3)
  a + b +
    c
end

def seen(n)
  n.to_s
end

def relay(n)
  leaf(n)
  seen(n) if n.odd?
  yield n
end

def find(list, wanted)
  list.each do |item|
    seen(item)
    return item if item == wanted
  end
end

def fail_softly(n)
  Integer.sqrt(-n)
rescue Math::DomainError
  seen(n)
ensure
  leaf(n)
end

class Base
  def initialize(n) = @n = n
  def value = @n.to_s
end

class Derived < Base
  def value = super.size
  define_method(:defined) { |n| seen(n) }
  def method_missing(_, n) = seen(n)
end

def given(n, &block) = block.call(n)
def forward(...) = leaf(...)
TWICE = ->(n) { seen(n) * 2 }

def calls(n)
  relay(1) { |k| leaf(k, n, c: 1) }
  relay(2) { |k| seen(k + n) }
  object = Derived.new(n)
  object.value
  object.defined(n)
  object.absent(n)
  given(n) { |k| seen(k) }
  forward(n)
  send(:leaf, *[n, 1], **{ c: 2 })
  TWICE.call(n)
end

def iterators(n)
  [1, 2].map { |k| leaf(k + n) }
  [1, 2].each_with_index { |k, i| seen(k + i + n) }
  2.times { |k| [k].select { |j| seen(j + n) } }
  [n, 2].map(&:to_s)
  (1..2).inject { |a, k| a + k + n }
  { a: 1 }.each { |_, v| leaf(v + n) }
end

def throws(n)
  find([1, n, 3], n)
  [1, 2].each { |k| break seen(k + n) }
  catch(:out) { relay(1) { throw :out } }
  [1].each { fail_softly(n) }
end

# Compiling a call of a leaf primitive has the VM push its frame.
def rare(is_due)
  return 2 unless is_due

  1.even?
end

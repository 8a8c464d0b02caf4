# frozen_string_literal: true

require "test_helper"

class ArrayMethodsTest < RutileTest
  # Each format gets a site of its own, since one that has lost its bet calls the method.
  def test_pack_agrees_on_random_formats
    same_as_interpreter(<<~RUBY).counted("Array#pack")
      random = Random.new(1)
      directives = %w[C c n N v V S s L l Q q x X] * 6 + ["a", "U", " ", "s>", "@", "y"]
      numbers = [0, 1, -1, 255, 256, -129, 0x1234_5678_9abc, FIXNUM_MAX, FIXNUM_MIN] * 9 + [2**64 - 1, 1.5, nil]
      1500.times do
        format = Array.new(random.rand(6)) { "\#{directives.sample(random:)}\#{["", "", "", 0, 2, 90, "*"].sample(random:)}" }.join
        items = Array.new([0, 3, 9, 200].sample(random:)) { numbers[random.rand(it < 9 ? numbers.size : 9)] }
        site = eval("->(items, format) { items.pack(format) }")
        show { site.call(items, format).then { [format, it, it.encoding, it.ascii_only?] } }
      end
    RUBY
  end

  def test_a_stretch_is_overwritten
    same_as_interpreter(<<~RUBY).counted("Array#[]=")
      ranges = (-7..7).to_a.product([*-7..7], [true, false]).map { Range.new(*it) }
      ranges.product([[], [:a], [:a, :b, :c], nil]) do |range, source|
        list = [1, 2, 3, 4, 5]
        show { [eval("->(list, range, source) { list.[]=(range, source || list) }").call(list, range, source), list] }
      end
    RUBY
  end

  def test_overwriting_spares_shared_items_and_keeps_young_ones
    taken_in_both_tiers(<<~RUBY, "Array#[]=")
      def put(list, n) = list[n % 9, 2] = ["a\#{n}", "b\#{n}"]
      list = [*1..50]
      4.times { GC.start }
      60.times { put(list, it); GC.start(full_mark: false) }
      copy = list[0..]
      show { [put(list, 0), list.first(12), copy.first(12)] }
      show { put(list.freeze, 1) }
    RUBY
  end

  def test_slices
    taken_in_both_tiers(<<~RUBY, :stand_in)
      def pairs(list, size, seen = []) = [list.each_slice(size) { |a, b| seen << [a, b] }.equal?(list), seen]
      def kept(list, size, seen = []) = list.each_slice(size) { seen << it; yield list if block_given? }.then { seen }
      [[], [1], [*1..7], [*1..200], [[1, 2], [3]], 1..5].product([1, 2, 3, 90, 0, -1, 2.5, nil]) do |list, size|
        show { [pairs(list, size), kept(list, size)] }
      end
      show { [kept([*1..9], 2, &:pop), kept([*1..9], 2) { it << 0 if it.size < 12 }, kept([*1..9], 4, &:clear)] }
      show { seen = []; [*1..5].each_slice(2) { |slice = nil| seen << slice }; seen }
      show { [1, 2, 3].each_slice(2) { p caller(0, 4) } }
      show { [1, 2, 3].each_slice(2) { |a, b| break a + b } }
      show { [1, 2, 3].each_slice(2) { |a, b| a + b } }
      Array.prepend(Module.new { def size = (p :size; super) })
      show { kept([1, 2, 3], 2) }
    RUBY
  end

  def test_send_takes_its_name_from_a_splat
    same_as_interpreter(<<~RUBY).counted(:any_name)
      names = Array.new(20) { |n| :"call\#{n}".tap { eval("def \#{it}(a = 0, b = \#{n}, key: 1) = [a, b, key]") } }
      def dispatch(call) = send(*call)
      marked = Hash.ruby2_keywords_hash(key: 5)
      2.times { names.each { |name| [[], [1], [1, 2], [1, marked]].each { p dispatch([name, *it]) } } }
      [[], [:absent, 1], [marked], [1], [:call1, 1, 2, 3], [:send, :call2, 1]].each { |call| show { dispatch(call) } }
    RUBY
  end
end

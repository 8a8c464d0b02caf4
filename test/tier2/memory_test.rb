# frozen_string_literal: true

require "test_helper"

class Tier2MemoryTest < RutileTest
  def test_two_names_for_one_object
    optimized(<<~RUBY).counted(:forwarded_load)
      class Cell; attr_accessor :value; def initialize = @value = 0; end
      def run(a, b, n) = (a.value = n; first = a.value; b.value = n + 1; [first, a.value, b.value])
      a, b = Cell.new, Cell.new
      show { Array.new(70) { run(a, it < 67 ? b : a, it) }.last(5) }
    RUBY
  end

  def test_two_names_for_one_element
    optimized(<<~RUBY)
      def run(a, b, i, j) = (a[i] = 1; b[j] = 2; first = a[i]; a[i] = 3; b[-1] += 10; [first, a[i], a[2], a.last, a.size])
      60.times { run([0, 0, 0], [0, 0, 0], 0, 1) }
      [[0, 1], [1, 1], [2, -1], [-3, 0], [2, 5], [3, -1]].each { |i, j| show { a = [0, 0, 0]; run(a, a, i, j) } }
    RUBY
  end

  def test_writes_by_other_routes
    optimized(<<~RUBY)
      Record = Struct.new(:a, :b)
      class Holder
        def run(n, other)
          @v = n
          other.instance_variable_set(:@v, -n)
          first = @v
          other.instance_eval { @v = 0.5 }
          [first, @v]
        end
      end
      def member(record, n) = (record.a = n; record[n / 65] = :index; record.a)
      alias $other $one
      def global(n) = ($one = n; $other = n + 1; $one)
      holder = Holder.new
      show { Array.new(70) { [holder.run(it, it < 67 ? Holder.new : holder), member(Record.new, it), global(it)] }.last(7) }
      trace_var(:$one) { p it }
      show { global(1) }
    RUBY
  end

  def test_storage_moves_inside_the_loop
    optimized(<<~'RUBY')
      def grow(list, same) = (200.times { |i| list[0] += 1; same << i; list[1] += list[0] }; list.first(3))
      def share(list, copies = [])
        90.times { |i| list[0] = i; copies << list.dup << list[0, 50] if i % 30 == 29; list[1] = i }
        copies.map { it.first(2) }
      end
      def bytes(text, same, sum = 0)
        90.times { |i| sum += text.getbyte(0); same.setbyte(0, i); same << "padding" * 9 if i > 60 }
        sum
      end
      class Wide
        def run
          @n = 0
          90.times do |i|
            @n += 1
            instance_variable_set("@v#{i}", i) if i > 55
            remove_instance_variable(:@v56) if i == 80
            @n += 1
          end
          @n
        end
      end
      show { list = [0, 0]; text = +"a"; [grow(list, list), share([*1..99]), bytes(text, text), Wide.new.run] }
    RUBY
  end

  def test_an_overwritten_store_is_seen_by_a_raise
    optimized(<<~RUBY)
      class Job
        def run(list, n) = (@state = :started; list[0] = :started; 100 / n; @state = :done; list[0] = :done)
        attr_reader :state
      end
      job, list = Job.new, [nil]
      show { 70.downto(0) { job.run(list, it) } }
      show { [job.state, list] }
    RUBY
  end

  def test_an_object_is_frozen_inside_the_loop
    optimized(<<~RUBY)
      class Cell; attr_accessor :value; def initialize = @value = 0; def inspect = "cell"; end
      def fill(cell, list, victim) = 90.times { |i| cell.value = cell.value; list[0] = i; victim.freeze if i == 70 }
      [2, 0, 1].each { |n| all = [Cell.new, [0], []]; show { fill(all[0], all[1], all[n]) }; p all }
    RUBY
  end
end

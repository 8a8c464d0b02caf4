# frozen_string_literal: true

require "test_helper"
require_relative "../support/extension"

class BuffersTest < RutileTest
  OWNERS = <<~RUBY
    def owners(n)
      object = Object.new
      n.clamp(0, 30).times { object.instance_variable_set(:"@a\#{it}", it) }
      [(1..n).inject(+"") { _1 << _2.to_s }, (1..n).inject([]) { _1 << _2 }, (1..n).to_h { [it, -it] }, (1..n).to_set,
       object.instance_variables, -> { n }.call, Mutex.new.synchronize { binding }.eval("n"),
       "ab" * n =~ /(a)(b)\\z/ && $~.offset(2), 7**n]
    end
  RUBY

  def test_buffers_keep_their_contents_as_they_grow_shrink_and_change_allocator
    same_as_interpreter(<<~RUBY).counted(:ruby_xmalloc, :ruby_xmalloc2, :free, :realloc, :rb_data_typed_object_zalloc)
      #{OWNERS}
      [0, 9, 90, 900, 9000].each do |n|
        text, list, table = all = owners(n)
        GC.start
        p all.inspect.sum, text.slice!(n / 3..)&.size, text.freeze.sum, list.pop(n / 2).sum, list.freeze.sum
        p table.delete_if { _2 < -3 }.rehash
      end
    RUBY
  end

  def test_an_extension_may_mix_the_allocators_and_work_without_the_lock
    Extension.built("mixed_allocators") do |library|
      same_as_interpreter(<<~RUBY).counted(:free)
        require #{library.dump}
        workers = Array.new(3) { Thread.new { Array.new(20) { tables_without_lock }.uniq } }
        p Array.new(2000) { mix }.uniq.map(&:squeeze), workers.map(&:value)
      RUBY
    end
  end

  def test_buffers_outlive_their_thread_a_fork_and_the_first_ractor
    same_as_interpreter(<<~RUBY).counted(:ruby_xmalloc2)
      #{OWNERS}
      Warning[:experimental] = false
      kept = Array.new(4) { Thread.new { Array.new(50) { owners(it) } } }.flat_map(&:value)
      grow = -> { p(kept.sum { |text, list| (text << "x" * 999).size + list.concat([1] * 99).size }); GC.start }
      Process.wait(fork { Prelude.silence; Thread.new(&grow).join })
      p Ractor.new(kept.map { it[1] }) { |lists| lists.sum { (it << 1).sum } + owners(500)[1].sum }.value
      grow.call
    RUBY
  end

  def test_the_collector_still_runs_for_buffers_alone
    same_as_interpreter(<<~RUBY).counted(:ruby_xmalloc2)
      kept = Array.new(20_000) { [] }
      count = GC.count
      kept.each { it.fill(1, 0, 900) }
      p GC.count > count, GC.latest_gc_info(:gc_by)
    RUBY
  end

  def test_a_limit_on_address_space_leaves_them_to_the_vm
    needs_replacements
    run = succeed("-e", "require 'rutile/doctor'; Rutile::Doctor.run", rlimit_as: 4 << 30)
    assert_match(/buffers: +left out.*limit on address space/, run.out)
  end
end

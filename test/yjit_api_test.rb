# frozen_string_literal: true

require "test_helper"

# Rutile sits in YJIT's seat, so programs that talk to RubyVM::YJIT reach it.
class YjitApiTest < RutileTest
  def test_every_public_method_survives
    [[], %w[--yjit], %w[--yjit --yjit-stats=quiet]].each do |flags|
      assert_equal "true 42", succeed(*flags, "-rrutile/enable", "-e", <<~RUBY).out
        def double(n) = n * 2
        50.times { double(1) }
        arguments = { iseq: method(:double), filename: File::NULL }
        RubyVM::YJIT.singleton_methods.sort.each do |name|
          required = RubyVM::YJIT.method(name).parameters.filter_map { |kind, key| arguments.fetch(key) if kind == :req }
          RubyVM::YJIT.public_send(name, *required)
        rescue ArgumentError
          raise unless name == :dump_exit_locations # It raises under YJIT too, without --yjit-trace-exits.
        end
        print Rutile.enabled?, " ", double(21)
      RUBY
    end
  end

  def test_code_gc_gives_back_code_from_under_running_frames
    count = [300, Build::PAGE_SIZE / 32].max # Their code takes several pages.
    assert_prints_only "[nil, 1, true, true, #{(1..count).sum}]", with_rutile(<<~RUBY, "--opt-threshold=10 --sync")
      kept = Array.new(#{count}) { |n| eval("proc { |a| [a, \#{n}].max + 1 }").tap { |code| code.call(0) } }
      before, result = RubyVM::YJIT.runtime_stats, :unset
      total = kept.each_with_index.sum { |code, n| (result = RubyVM::YJIT.code_gc if n == #{count - 1}) || code.call(0) }
      after = RubyVM::YJIT.runtime_stats
      print [result, after[:code_gc_count], after[:freed_code_size].positive?,
             after[:inline_code_size] < before[:inline_code_size], total]
    RUBY
  end

  def test_stats_string_is_the_report
    assert_prints_only "", with_rutile("print RubyVM::YJIT.stats_string")
    run = with_rutile("print RubyVM::YJIT.stats_string", "--stats=quiet")
    assert_match(/\A#{PRINTED_STATS}\z/o, run.out)
    assert_empty run.err
  end

  def test_insns_compiled_lists_the_paths_that_ran
    assert_prints_only "[[], [0, :getlocal_WC_0, 2, :branchunless, 4, :putnil, 5, :leave], nil]", with_rutile(<<~RUBY)
      def pick(a) = a ? nil : :other
      print [RubyVM::YJIT.insns_compiled(method(:pick)), pick(1) || RubyVM::YJIT.insns_compiled(method(:pick)),
             RubyVM::YJIT.insns_compiled(method(:puts))]
    RUBY
  end

  def test_exit_locations_has_the_stacks_even_of_code_that_is_gone
    program = <<~'RUBY'
      def outer(code) = code.call
      6.times { |n| outer(eval("proc { n\n/\#{n}/o }", binding, "made.rb", 10)) }
      GC.compact
      frames = RubyVM::YJIT.exit_locations[:frames].values
      named = ->(name) { frames.find { _1[:name] == name } }
      print [named["once"][:samples], named["Object#outer"][:total_samples],
             frames.select { _1[:file] == "made.rb" }.flat_map { _1[:lines].keys }.uniq]
    RUBY
    assert_prints_only "[6, 6, [11]]", with_rutile(program, "--trace-exits")
    assert_prints_only "[2, 2, [11]]", with_rutile(program, "--trace-exits=3")
    assert_prints_only "nil\n", with_rutile("p RubyVM::YJIT.exit_locations")
  end
end

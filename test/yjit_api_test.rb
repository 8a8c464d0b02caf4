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

  def test_runtime_stats_has_our_figures
    assert_prints_only "[true, true, true, nil]", succeed("-rrutile/enable", "-e", <<~RUBY)
      def double(n) = n * 2
      50.times { double(1) }
      ours, theirs = Rutile.stats, RubyVM::YJIT.runtime_stats
      print [theirs[:code_region_size].positive? && theirs[:code_region_size] == ours[:code_region_size],
             (theirs[:yjit_alloc_size] - ours[:alloc_size]).abs < 4096,
             RubyVM::YJIT.runtime_stats(:code_region_size) == ours[:code_region_size],
             RubyVM::YJIT.runtime_stats(:no_such_counter)]
    RUBY
  end
end

# frozen_string_literal: true

require "test_helper"
require "rutile/explain"
require_relative "support/explained"

class RecordingTest < RutileTest
  PROGRAM = <<~RUBY.freeze
    #{Explained::BUSY}
    TEXT = "ab" * 500_000
    def known?(name) = TEXT.include?(name)
    busy(0.3) { known?("abb") }
  RUBY

  def test_stale_words_on_the_machine_stack_do_not_move_a_routines_time
    needs_a_real_kernel "the sampler cannot read the machine's stack"
    lines = record
    stale = stale_words(lines)
    lines.map! { |line| line.start_with?("sample") ? line.sub(/[^\t]*\z/) { "#{stale.join(" ")} #{_1}" } : line }
    spots = Rutile::Explain::Recording.new(lines).bodies.flat_map { _1.spots.to_a }

    refute_empty stale
    assert_equal 3, spots.max_by { |_, spot| spot.times[:vm] }.first
  end

  private

  def record
    Dir.mktmpdir do |dir|
      options = "--sync --opt-threshold=10 --record=recording"
      succeed("-rrutile/enable", "-e", PROGRAM, chdir: dir, env: { "RUTILE_OPTS" => options })
      File.binread(File.join(dir, "recording")).lines
    end
  end

  # The start of each region, and what its last exit but one would push.
  def stale_words(lines)
    regions = lines.grep(/\Acode\tregion/).map { _1.split("\t")[2, 2].map(&:to_i) }
    regions.flat_map { |start, size| [start, start + size - (Build::CONFIG["host_cpu"] == "x86_64" ? 5 : 4)] }
  end
end

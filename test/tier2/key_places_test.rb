# frozen_string_literal: true

require "test_helper"

# A region looks for a constant key where tier 1 saw it.
class Tier2KeyPlacesTest < RutileTest
  CHANGES = <<~RUBY
    [-> { it.delete(KEY) }, -> { it[KEY] = it.delete(KEY) }, -> { it.clear }, -> { it.shift }, -> { it.freeze },
     -> { it.compare_by_identity }, -> { it.delete(KEY); it.default = 5 }, -> { it.replace(KEY => 6) },
     -> { it.delete(KEY); it.default_proc = proc { |_, key| key.size } }, -> { 40.times { |n| it[n] = n } }]
  RUBY

  def test_a_key_that_has_moved_or_gone_is_noticed
    [":key", '-"key"'].product([1, 20]).each do |key, others|
      optimized(<<~RUBY).counted(:key_in_place)
        KEY = #{key}
        def fresh = (1..#{others}).to_h { [:"k\#{it}", it] }.merge(KEY => 7)
        def read(hash) = [hash[KEY], hash.fetch(KEY, :none), hash.key?(KEY)]
        def write(hash, value) = hash[KEY] = value
        30.times { read(fresh); write(fresh, it) }
        #{CHANGES.chomp.gsub("-> {", "->(it) {")}.each do |change|
          hash = fresh.tap(&change)
          show { [read(hash), write(hash, 8), hash.to_a.last(2)] }
        end
      RUBY
    end
  end

  def test_an_old_hash_keeps_a_young_value
    optimized(<<~RUBY).counted(:key_in_place)
      def write(hash, n) = (hash[:key] = "young \#{n}"; nil)
      hash = { key: nil }
      4.times { GC.start }
      show { Array.new(40) { write(hash, it); GC.start(full_mark: false); "other" * 2; hash[:key].dup }.last(3) }
    RUBY
  end
end

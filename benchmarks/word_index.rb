# frozen_string_literal: true

# Indexes and searches made-up text: strings, hashes, `yield` and Enumerable, with much of the time in C methods.

require_relative "harness/harness"

# Maps each stem to the documents that use it.
class WordIndex
  SUFFIXES = %w[ing ed s].freeze

  def initialize
    @postings = Hash.new { |postings, stem| postings[stem] = Hash.new(0) }
  end

  def add(id, text)
    each_stem(text) { |stem| @postings[stem][id] += 1 }
  end

  # The best three documents, as "id:score". A rare stem counts for more than a common one.
  def search(query)
    scores = Hash.new(0)
    each_stem(query) do |stem|
      documents = @postings[stem]
      documents.each { |id, uses| scores[id] += uses * 1000 / documents.size }
    end
    scores.max_by(3) { |id, score| score * 1000 - id }.map { |id, score| "#{id}:#{score}" }
  end

  private

  def each_stem(text)
    text.split.each do |word|
      word = word.downcase
      suffix = SUFFIXES.find { |ending| word.end_with?(ending) }
      yield suffix ? word.delete_suffix(suffix) : word
    end
  end
end

SYLLABLES = %w[Ka ro mi Tu ven sol da pri on el].freeze
ENDINGS = ["", "", "s", "ed", "ing"].freeze

def made_up_text(words, random)
  Array.new(words) do
    Array.new(3) { SYLLABLES[random.rand(SYLLABLES.size)] }.join + ENDINGS[random.rand(ENDINGS.size)]
  end.join(" ")
end

random = Random.new(7)
documents = Array.new(300) { made_up_text(100, random) }
queries = Array.new(400) { made_up_text(4, random) }

run_benchmark do
  index = WordIndex.new
  documents.each_with_index { |text, id| index.add(id, text) }
  Harness.check(queries.flat_map { |query| index.search(query) }.join(",").sum(32), 438_026)
end

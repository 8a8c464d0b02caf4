# frozen_string_literal: true

# Compares native regexps with the VM's, on every capture of random pairs of pattern and text.
#
#   ruby test/programs/regexp_pairs.rb [PAIRS [SEED]]
#
# It runs itself twice, with and without Rutile, and prints the first pairs on which the two disagree.

require "rbconfig"
require "strscan"

module RegexpPairs
  TEXTS_PER_PATTERN = 25
  LIBRARY = ENV.fetch("RUTILE_LIB") { File.expand_path("../../lib", __dir__) }

  # Patterns and texts share a small alphabet, so that matches and near misses are both common.
  class Generator
    ATOMS = <<~'TEXT'.split + [" ", "\n"]
      a b a b A s k f 1 _ - . . . \n \w \W \d \s \S \h ab ba abab aba1b ss ^ $ \A \z \Z \b \B \G \K \R [ab] [^a] [a-s1]
      [^\w] [\s\d] [[:upper:]] [^[:alpha:]_] [^\n] [\S] [\D] .* .*? .+ \s* \w+ [ab]* [^b]* (?<=a) (?<!b) (?<=a|bb)
      (?<!\w) (?<=.) (?<=^a) (?<![ab].)
    TEXT
    EXTRA_ATOMS = {
      ascii: [], binary: %w[\xE9 [\x80-\xC3] [^\xA9] \xC3\xA9],
      utf8: %w[é É éé € 😀 ß ſ [é€] [^é] [aé] [^a€] [à-ÿ] \p{L} \P{Ll} (?i:[\p{L}1]) (?u:\w) (?u:\W) (?<=é) (?<![€a]) \X]
    }.freeze
    REFERENCES = { numbered: %w[\1 \2 \1 \g<1> \g<0>], named: %w[\k<x> \k<y> \g<y>] }.freeze
    COUNTS = ([""] * 20) + %w[* + ? * + ? *? +? ?? *+ ++ ?+ {2} {1,2} {2,} {,2} {2}? {1,2}? {0} {3,9} {5,} {2,30}? {6}]
    GROUPS = %w[(?: (?: (?: (?i: (?-i: (?m: (?a: (?> (?= (?!].freeze
    CAPTURES = { numbered: %w[( ( ( ( (], named: %w[(?<x> (?<x> (?<y>] }.freeze
    LETTERS = ["a", "a", "a", "b", "b", "ab", "A", "B", "s", "S", "k", "f", "1", " ", "\n", "\r\n", "-", "_"].freeze
    WIDE = %w[é é É € 😀 ß ſ K ﬀ ü ŉ ʼn ǰ].freeze

    def initialize(seed) = @random = Random.new(seed)

    def regexp
      @kind = pick(%i[ascii ascii utf8 utf8 binary])
      @naming = pick(%i[numbered numbered numbered named])
      options = pick([0, 0, 0, 0, 1, 4, 5]) | (@kind == :binary ? Regexp::NOENCODING : 0)
      # Ruby 3.4 frees memory twice if an alternative starts with a name that is not defined.
      Regexp.new(source(pick([0, 1, 1, 2, 2, 3])).gsub(/\|(?=\\k)/, "|(?:)"), options, timeout: 0.2)
    rescue RegexpError
      retry
    end

    # A regexp is compiled again for each change of encoding, so the texts of one kind come together.
    def texts
      last = @kind == :binary ? :binary : pick(%i[utf8 utf8 binary broken])
      Array.new(TEXTS_PER_PATTERN) { |index| text(index < 8 ? :ascii : last) }
    end

    def offset(text) = @random.rand(text.bytesize + 1)

    private

    def pick(list) = list[@random.rand(list.size)]
    def some(most, &) = Array.new(@random.rand(most + 1), &)
    def source(depth) = Array.new(pick([1, 1, 1, 1, 2, 3])) { piece(depth) + some(3) { piece(depth) }.join }.join("|")

    def piece(depth)
      case @random.rand(20)
      when 0..4 then depth.zero? ? piece(0) : group(depth - 1)
      when 5 then @random.rand(4).zero? ? pick(REFERENCES[@naming]) + pick(COUNTS) : "a"
      when 6..8 then (pick(EXTRA_ATOMS[@kind] + ["b"])) + pick(COUNTS)
      else pick(ATOMS) + pick(COUNTS)
      end
    end

    def group(depth) = "#{pick(GROUPS + CAPTURES[@naming])}#{source(depth)}#{pick(["", "", "", "|"])})#{pick(COUNTS)}"

    def text(kind)
      letters = some(pick([3, 8, 8, 14, 40])) { pick(kind != :ascii && @random.rand(4).zero? ? WIDE : LETTERS) }.join
      return letters.b if kind == :binary

      letters.force_encoding("UTF-8")
      kind == :broken && @random.rand(3).zero? ? letters.byteslice(offset(letters)..) + pick(["", "\xC3"]) : letters
    end
  end

  module_function

  def groups(match) = match && Array.new(match.size) { match.byteoffset(it) }

  # A scanner can be put within a character, and so shows Onigmo text that is broken.
  def scanned(regexp, text, offset, fixed_anchor)
    scanner = StringScanner.new(text, fixed_anchor:)
    %i[skip skip_until].map do |method|
      scanner.pos = offset
      [scanner.send(method, regexp), scanner.matched&.b, scanner.captures&.map { it&.b }]
    end
  end

  def answers(regexp, text, offset)
    [groups(regexp.match(text)), regexp.match?(text), text.index(regexp, offset / 2), groups($~),
     scanned(regexp, text, offset, offset.odd?), text.gsub(regexp, "<\\0>").b]
  rescue Regexp::TimeoutError
    :timeout
  rescue ArgumentError, EncodingError, RegexpError => e
    e.message
  end

  def report(count, seed)
    $VERBOSE = nil
    generator = Generator.new(seed)
    count.ceildiv(TEXTS_PER_PATTERN).times do
      regexp = generator.regexp
      generator.texts.each do |text|
        offset = generator.offset(text)
        puts "#{regexp.source.dump} #{regexp.options} #{text.dump} #{text.encoding} #{offset} #{answers(regexp, text,
                                                                                                        offset)}"
      end
    end
  end

  def compare(count, seed)
    command = [__FILE__, "--report", count.to_s, seed.to_s]
    theirs = IO.popen([RbConfig.ruby, *command])
    ours = IO.popen([{ "RUTILE_OPTS" => "--call-threshold=1" }, RbConfig.ruby, "-I#{LIBRARY}", "-rrutile/enable",
                     *command])
    tally = Hash.new(0)
    theirs.each_line { |expected| judge(expected, ours.gets || abort("Rutile stopped at #{expected}"), tally) }
    puts tally.map { |outcome, pairs| "#{pairs} #{outcome}" }.join(", ")
    tally.values.sum >= count && !tally.key?(:differed)
  end

  def judge(expected, found, tally)
    outcome = expected == found ? :agreed : :differed
    outcome = :"timed out" if [expected, found].any? { it.end_with?(" timeout\n") }
    puts "VM:     #{expected}Rutile: #{found}" if (tally[outcome] += 1) <= 10 && outcome == :differed
  end
end

if $PROGRAM_NAME == __FILE__
  is_child = ARGV.delete("--report")
  arguments = [Integer(ARGV.fetch(0, 100_000)), Integer(ARGV.fetch(1, 1))]
  is_child ? RegexpPairs.report(*arguments) : exit(RegexpPairs.compare(*arguments))
end

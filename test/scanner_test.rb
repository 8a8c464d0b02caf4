# frozen_string_literal: true

require "test_helper"

class ScannerTest < RutileTest
  INLINE = %w[eos? pos pos= string peek_byte scan_byte beginning_of_line? [] matched].map { "StringScanner##{it}" }
  STATE = <<~RUBY
    require "strscan"
    def state(s)
      [s.eos?, s.pos, s.peek_byte, s.beginning_of_line?, s.matched, s[0], s[1], s[2], s[9], s.string, s.matched?, s.size,
       s.captures, s.pre_match, s.matched_size, s.named_captures, s.matched&.then { [it.encoding, it.valid_encoding?] }]
    end
    def step(s, kind, pattern)
      case kind
      when 0 then s.scan(pattern)
      when 1 then s.skip(pattern)
      when 2 then s.check(pattern)
      when 3 then s.match?(pattern)
      when 4 then s.scan_until(pattern)
      when 5 then s.skip_until(pattern)
      when 6 then s.scan_byte
      when 7 then s.pos = s.pos / 2
      when 8 then s.unscan.pos
      end
    end
  RUBY

  def test_random_steps
    program = STATE + <<~'RUBY'
      random = Random.new(1)
      patterns = [/\w+/, /(a)|(b)/, /^./, /\Ga?/, /(?<=a)(?<x>.)/, /a\Kb/, /\s*/, /[^a]/, /\z/, "a", /\A(.)(.)(.)(.)(.)/m]
      texts = ["ab a\nba b", "a\u00e9b \u20ac\nab", "a\xffb ab".b, "", "ab\n" * 300]
      texts.product([true, false]) do |text, fixed_anchor|
        s = StringScanner.new(text, fixed_anchor:)
        p Array.new(300) { [(step(s, random.rand(9), patterns.sample(random:)) rescue $!), state(s)] }.inspect.sum(32)
      end
    RUBY
    same_as_interpreter(program).counted(*INLINE, stand_in: 6..)
    optimized(program).counted(*INLINE)
  end

  def test_scanners_that_are_out_of_the_ordinary
    same_as_interpreter(STATE + <<~'RUBY').counted(*INLINE)
      def move(s, to) = (s.pos = to)
      def group(s, index) = s[index]
      shrunk = StringScanner.new(+"abab").tap { it.skip(/a(ba)/); it.string.replace("a") }
      odd = ["a\xffb", "ab".encode("UTF-16LE"), "ab".encode("EUC-JP")].map { StringScanner.new(it) }
      [StringScanner.new("ab"), shrunk, *odd, StringScanner.allocate, Class.new(StringScanner).new("ba")].each do |s|
        show { state(s) }
        9.times { |kind| [/a/, /a/, :a].each { |pattern| show { [step(s, kind, pattern), state(s)] } } }
        [0, 2, 3, -1, -9, 2**64, 1.5].each { |number| show { [group(s, number), move(s, number), s.pos] } }
      end
    RUBY
  end

  def test_an_old_scanner_keeps_its_regexp
    same_as_interpreter(<<~'RUBY').counted(:stand_in)
      require "strscan"
      s = StringScanner.new("ab" * 50)
      4.times { GC.start }
      30.times { s.skip(Regexp.new("(?<x>ab)").tap { it.match?("") }); GC.start(full_mark: false); print s[:x] }
      GC.verify_internal_consistency
    RUBY
  end
end

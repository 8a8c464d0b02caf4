# frozen_string_literal: true

# Splits the source of a small language into tokens: text scanning, character by character.

require_relative "harness/harness"

Token = Struct.new(:type, :value, :line)

# Yields each token of a source text, leaving out spaces and comments.
class Tokenizer
  include Enumerable

  KEYWORDS = %w[else fn if let return while].freeze
  PAIRS = %w[== != <= >= && || ->].freeze
  ESCAPES = { "n" => "\n", "t" => "\t" }.freeze

  def initialize(source)
    @source = source
    @position = 0
    @line = 1
  end

  def each(&)
    next_token&.then(&) while peek
  end

  private

  def next_token
    case peek
    when " ", "\t", "\n" then skip_while { |char| char.match?(/\s/) }
    when "#" then skip_while { |char| char != "\n" }
    when '"' then string
    when /\d/ then number
    when /\w/ then word
    else token(:operator, PAIRS.include?(@source[@position, 2]) ? advance + advance : advance)
    end
  end

  def number
    text = read_while { |char| char.match?(/[\d.]/) }
    text.include?(".") ? token(:float, Float(text)) : token(:integer, Integer(text, 10))
  end

  def word
    text = read_while { |char| char.match?(/\w/) }
    token(KEYWORDS.include?(text) ? :keyword : :name, text)
  end

  def string
    advance
    text = +""
    until (char = advance) == '"'
      text << (char == "\\" ? advance.then { |escaped| ESCAPES.fetch(escaped, escaped) } : char)
    end
    token(:string, text)
  end

  def read_while(&)
    start = @position
    skip_while(&)
    @source[start...@position]
  end

  def skip_while
    advance while (char = peek) && yield(char)
  end

  def advance
    char = peek or raise "line #{@line}: unexpected end of input"
    @position += 1
    @line += 1 if char == "\n"
    char
  end

  def peek = @source[@position]
  def token(type, value) = Token.new(type, value, @line)
end

source = Array.new(2000) { |i| <<~SOURCE }.join
  fn price_#{i}(count, rate) -> float { # in euros
    if count >= #{i * 7} && rate != 0.#{i} { return count * (rate + 1.5); } else { log("order \\"#{i}\\" is small\\n"); }
  }
SOURCE

run_benchmark do
  tokens = Tokenizer.new(source)
  Harness.check(tokens.sum { |token| token.line * token.type.size + token.value.to_s.sum }, 1_550_225_231)
end

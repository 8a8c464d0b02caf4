# frozen_string_literal: true

# A parser: a configuration language with sections, lists, numbers, strings and comments becomes nested Hashes.

require_relative "../harness/harness"

# A place in a text.
class Cursor
  attr_reader :line

  def initialize(text)
    @text = text
    @position = 0
    @line = 1
  end

  def done? = @position >= @text.length
  def current = @text[@position]

  def advance
    char = current
    @position += 1
    @line += 1 if char == "\n"
    char
  end

  def take?(char)
    return false unless current == char

    advance
    true
  end

  def collect
    buffer = +""
    buffer << advance while !done? && yield(current)
    buffer
  end
end

# Reads one document.
class ConfigParser
  Error = Class.new(StandardError)
  WORDS = { "true" => true, "false" => false, "none" => nil }.freeze
  ESCAPES = { "n" => "\n", "t" => "\t" }.freeze

  def initialize(text) = @cursor = Cursor.new(text)

  def parse = entries { @cursor.done? }

  private

  def entries
    found = {}
    skip_blanks
    until yield
      key = name.to_sym
      skip_blanks
      expect("=")
      found[key] = value
      skip_blanks
    end
    found
  end

  def value
    skip_blanks
    case @cursor.current
    when "{" then @cursor.advance && entries { @cursor.take?("}") }
    when "[" then list
    when '"' then string
    when "-", "0".."9" then number
    else WORDS.fetch(name) { |word| fail_with("unknown word #{word}") }
    end
  end

  def list
    expect("[")
    items = []
    until @cursor.take?("]")
      items << value
      @cursor.take?(",")
      skip_blanks
    end
    items
  end

  def string
    expect('"')
    text = +""
    until (char = @cursor.advance) == '"'
      text << (char == "\\" ? @cursor.advance.then { |letter| ESCAPES.fetch(letter, letter) } : char)
    end
    text
  end

  def number
    sign = @cursor.take?("-") ? -1 : 1
    digits = @cursor.collect { |char| digit?(char) || char == "." }
    sign * (digits.include?(".") ? digits.to_f : digits.to_i)
  end

  def skip_blanks
    loop do
      case @cursor.current
      when " ", "\n" then @cursor.advance
      when "#" then @cursor.advance until @cursor.done? || @cursor.current == "\n"
      else break
      end
    end
  end

  def name = @cursor.collect { |char| (char >= "a" && char <= "z") || char == "_" || digit?(char) }
  def digit?(char) = char >= "0" && char <= "9"
  def expect(char) = @cursor.take?(char) || fail_with("expected #{char}")
  def fail_with(problem) = raise(Error, "#{problem} on line #{@cursor.line}")
end

def size_of(value)
  case value
  when Hash then value.size + value.values.sum { |inner| size_of(inner) }
  when Array then value.sum { |inner| size_of(inner) }
  when String then value.length
  when Numeric then value.abs.floor
  else 1
  end
end

DOCUMENT = Array.new(300) do |n|
  <<~TEXT
    # The settings of service #{n}, which nobody should change by hand.
    service_#{n} = {
      title = "Service \\"#{n}\\" of the fleet\\n"
      enabled = #{n % 3 != 0}
      ports = [#{8000 + n}, #{9000 + n}, 443]
      limits = { load = #{n % 7}.75 offset = -#{n} owner = none }
      routes = [{ path = "/items/#{n}" weight = #{n % 9} }, { path = "/health" weight = 1 }]
    }
  TEXT
end.join

run_benchmark do
  total = Array.new(6) { size_of(ConfigParser.new(DOCUMENT).parse) }.sum
  Harness.check(total, 32_323_908)
end

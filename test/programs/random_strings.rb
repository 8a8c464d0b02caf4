# Calls methods on random Strings of every encoding, code range, length and kind of storage.

class Text < String; end

DICE = Random.new(13)
PIECES = [%w[a Z 0 7 - _ , d] + [" "], ["ab", ", ", ",,", "\0", "\t\n", "<", "&\"'>"],
          ["\u00e9", "\u20ac", "\u{1f600}"], ["\xff", "\xe2\x82", "\x85"]].freeze
COUNTS = [0, 1, 1, 1, 1, 2, 2, 3, 5, 8, 14, 15, 16, 17, 40, 55, 56, 135, 136, 400, 615, 616, 900].freeze
ENCODINGS = [*%w[UTF-8] * 7, "BINARY", "BINARY", "US-ASCII", "US-ASCII", "Shift_JIS", "UTF-16LE"].freeze
STORAGES = [
  :itself.to_proc, :itself.to_proc, :itself.to_proc, :freeze.to_proc, ->(it) { Text.new(it) },
  ->(it) { String.new(it, capacity: 999) }, ->(it) { String.new(it) },
  ->(it) { it.tap { it.instance_variable_set(:@a, 1) } }, ->(it) { it.valid_encoding? ? it.to_sym.to_s : it }
].freeze

def pick(list) = list[DICE.rand(list.size)]

def text(count = pick(COUNTS))
  pieces = PIECES.first(pick([1, 1, 2, 2, 3, 3, 4])).flatten
  string = Array.new(count) { pick(pieces) }.each_with_object(+"") { |piece, all| all << piece }
  string = string.unpack1("a*").force_encoding(pick(ENCODINGS))
  string.valid_encoding? if DICE.rand(2).zero?
  pick(STORAGES).call(string)
end

def short = text(pick([0, 1, 1, 1, 1, 2]))
def number = pick([0, 0, 1, 1, 2, 3, 15, 16, 17, 33, 56, 70, 400, 616, 2**61]).then { |it| pick([it, it, -it]) }
def range = Range.new(pick([number, number, number, nil]), pick([number, number, -1, nil]), pick([true, false]))
def list = Array.new(pick([0, 1, 2, 3, 20])) { short }
def digits = DICE.rand(10**DICE.rand(22)).to_s
def numeral = pick(["", "-", "+", " ", "0", "-0"]) + digits + pick(["", "", "_1", "d1", " 1"])

# There, a Symbol's name has the class of the String that first made it, so that depends on when the collector ran.
NAMES_KEEP_A_CLASS = RUBY_VERSION.start_with?("3.4")

# A wrong code range shows in the last two answers.
def describe(value)
  case value
  when Array then value.map { describe(it) }
  when Symbol then [:symbol, describe(value.name).drop(NAMES_KEEP_A_CLASS ? 1 : 0)]
  when String
    [value.class, value.unpack1("H*").then { [it[0, 40], it.size, it.sum, it[-8..]] }, value.frozen?, value.encoding,
     value.instance_variables, value.valid_encoding?, value.ascii_only?]
  else value
  end
end

# Each row is a call, and what its operands `a`, `b` and `c` are. A new site is made now and then, since one that has
# lost a bet in a region makes it no more.
def try_calls(rows, turns = 300)
  rows.each do |call, makers|
    site = nil
    turns.times do |turn|
      site = eval("->(a, b = nil, c = nil) { #{call} }", binding, "site") if (turn % 30).zero?
      operands = makers.map { |maker| send(maker) }
      result = begin
        site.call(*operands)
      rescue StandardError => e
        [e.class, e.message.b]
      end
      p [call, turn, describe(result), result.equal?(operands.first), describe(operands)]
    end
  end
end

# Random regexps and texts over a small alphabet, so that matches and near misses are both common.

RANDOM = Random.new(Integer(ENV.fetch("SEED", 1)))
ATOMS = <<~'TEXT'.split + [" ", "\n", "#", "\\ "]
  a b A a b A 1 _ - . . \. \n \w \W \d \s \S \h \x41 } ^ $ \A \z \Z \b \B [ab] [^a] [a-b1] [^\w] [-a] [A-a]
  [\s\d] [[:upper:]] [^[:alpha:]_] [a-] [\]] [^\n] [\S] [a&b] [+--] [\--1] (?=a) (?>a*) (?<!b) \G \R
TEXT
COUNTS = ([""] * 14) + %w[* + ? * + ? *? +? ?? {2} {1,2} {2,} {,2} {2}? {1,2}? *+ {0} {1} {0,1}]
GROUPS = %w[( (?: (?i: (?-i: (?m: (?x: (?-mix: (?<name>]

def pick(list) = list.sample(random: RANDOM)
def some(most, &) = Array.new(RANDOM.rand(most + 1), &)

# Onigmo can go round for ever on a repeated group that matches nothing, so a repeated one ends with a character.
def piece(depth)
  count = pick(COUNTS)
  return pick(ATOMS) + count unless depth.positive? && RANDOM.rand < 0.25

  inside = source(depth - 1)
  "#{pick(GROUPS)}#{count.empty? || count == "?" ? inside : "(?:#{inside})#{pick(%w[a b .])}"})#{count}"
end

def source(depth) = Array.new(pick([1, 1, 1, 2, 3])) { some(4) { piece(depth) }.join }.join("|")

def regexp
  Regexp.new(source(2), pick([0, 0, 0, 1, 2, 4, 7, 32]))
rescue RegexpError
  retry
end

def answers(regexp, text)
  [regexp.match?(text), text.match?(regexp), text =~ regexp, $~&.offset(0), regexp === text, $~&.offset(0),
   regexp.match(text)&.offset(0), text.gsub(regexp, "!"), $~&.offset(0), text.dup.gsub!(regexp) { "?" }]
end

def try_regexps(count)
  $VERBOSE = nil
  count.times do
    one = regexp
    texts = Array.new(40) { some(6) { pick(["a", "a", "b", "A", "B", "1", " ", "\n", "-", "_", "."]) }.join }
    puts "#{one.inspect} #{texts.map { answers(one, it) }.inspect.sum(32)}"
  end
end

def literal(text, kind)
  case kind
  when 0 then /#{text}/
  when 1 then /#{text}/i
  else /#{text}/mx
  end
rescue RegexpError, ArgumentError => e
  e.class
end

def try_literals(count)
  $VERBOSE = true
  warnings = 0
  Warning.define_singleton_method(:warn) { |*, **| warnings += 1 }
  members = %w[a A b a-b A-Z a-z 0-9 1 _ - \\w \\d \\h \\s \\W \\n . [:alpha:] [:upper:] k K : ^]
  count.times do |turn|
    text = turn.odd? ? source(1) : "[#{some(3) { pick(members) }.join}]#{pick(COUNTS)}"
    puts "#{Array.new(4) { literal(text, turn % 3) }.uniq.inspect} #{warnings}"
  end
end

# frozen_string_literal: true

# Loaded before a benchmark by compare.rb. It collects the matches of one iteration, and times them.

require_relative "../harness/harness"
require ENV.fetch("MATCHES_EXTENSION")

# The matches that one pattern made in one encoding: how many, and a fair sample.
class Usage
  SAMPLE = 200
  TRIALS = 5
  TRIAL_NANOSECONDS = 500_000
  # By then Rutile has compiled any pattern that it is going to.
  WARMING_MATCHES = 2500

  attr_reader :regexp, :count

  def initialize(regexp)
    @regexp = Regexp.new(regexp)
    @count = 0
    @cases = []
    @random = Random.new(1)
  end

  def add
    place = @count < SAMPLE ? @count : @random.rand(@count + 1)
    @cases[place] = yield if place < SAMPLE
    @count += 1
  end

  def warm = Matches.replay(@regexp, @cases, WARMING_MATCHES.ceildiv(@cases.size))

  # The nanoseconds for one match, and a sum of all the captures.
  def measure
    once, sum = Matches.replay(@regexp, @cases, 1)
    rounds = TRIAL_NANOSECONDS.ceildiv([once, 1].max)
    best = Array.new(TRIALS) { Matches.replay(@regexp, @cases, rounds).first }.min
    [best.fdiv(rounds * @cases.size), sum]
  end
end

# Takes the place of the harness's timing.
module Collector
  # `String#match` calls the Regexp's.
  SEARCHES = %i[=~ match? [] slice slice! index byteindex partition sub sub!].freeze
  KINDS = {
    String: { search: SEARCHES, all: %i[gsub gsub! scan split], here: %i[start_with?] },
    Regexp: { search: %i[=~ === match match?] },
    StringScanner: { search: %i[scan_until skip_until check_until exist?], here: %i[scan skip match? check] }
  }.freeze

  class << self
    def collect
      require "strscan"
      @usages = {}
      KINDS.each { |name, kinds| Matches.watch(Object.const_get(name), kinds.values.flatten) }
      Matches.listen(method(:note))
      yield
      Matches.listen(nil)
      File.write(ENV.fetch("MATCHES_REPORT"), compare(@usages.values).join("\n"))
    end

    private

    def note(receiver, name, argument)
      regexp, subject = receiver.is_a?(Regexp) ? [receiver, argument] : [argument, receiver]
      text, offset = place(subject)
      return unless regexp.is_a?(Regexp) && text.is_a?(String) && text.valid_encoding? && offset <= text.bytesize

      usage = @usages[[regexp, text.encoding]] ||= Usage.new(regexp)
      usage.add { [String.new(text).freeze, offset, kind(receiver, name)] }
    end

    def place(subject)
      case subject
      when StringScanner then [subject.string, subject.pos]
      when Symbol then [subject.name, 0]
      else [subject, 0]
      end
    end

    def kind(receiver, name)
      _, kinds = KINDS.find { |owner, _| receiver.is_a?(Object.const_get(owner)) }
      kinds.find { |_, names| names.include?(name) }.first
    end

    def compare(usages)
      theirs = usages.each(&:warm).map(&:measure)
      require "rutile"
      abort "Rutile did not start" unless Rutile.enable
      usages.each(&:warm).zip(theirs).map do |usage, (vm, expected)|
        native, sum = usage.measure
        abort "#{usage.regexp.inspect} matches differently" unless sum == expected
        [usage.regexp.inspect.dump, usage.count, vm, native].join("\t")
      end
    end
  end
end

Harness.singleton_class.prepend(Module.new { def run(&) = Collector.collect(&) })

# frozen_string_literal: true

require "uri"

module Rutile
  # What a recording holds. Times are in nanoseconds.
  module Explain
    # The bytes of a field of the recording.
    def self.decode(field) = URI.decode_uri_component(field, Encoding::UTF_8)

    # Where time can go, and what the page calls that.
    KINDS = { optimized: "Optimized code", baseline: "Baseline code", vm: "Interpreter and VM", c: "C methods",
              gc: "Garbage collection", other: "Parsing and other" }.freeze

    # What the page calls an instruction that names no method.
    OPERATORS = {
      "plus" => "+", "minus" => "-", "mult" => "*", "div" => "/", "mod" => "%", "eq" => "==", "neq" => "!=",
      "lt" => "<", "le" => "<=", "gt" => ">", "ge" => ">=", "ltlt" => "<<", "and" => "&", "or" => "|", "not" => "!",
      "aref" => "[]", "aset" => "[]=", "empty_p" => "empty?", "nil_p" => "nil?", "regexpmatch2" => "=~",
      "getinstancevariable" => "reading @", "setinstancevariable" => "writing @", "objtostring" => "to_s",
      "invokeblock" => "yield", "invokesuper" => "super", "case_dispatch" => "case", "expandarray" => "a, b ="
    }.freeze

    # What tier 1 saw at one instruction. `types` has the names of the classes of each operand. A call is `open`
    # if it has code for no class of its receiver.
    Site = Struct.new(:name, :types, :shapes, :many, :inlined, :open)
    # An exit, an invalidation, a slow call or the making of a singleton class.
    Finding = Struct.new(:kind, :reason, :words, :times)
    # A basic block, and the ids of those that it leads to.
    Node = Struct.new(:id, :successors, :line, :cold)

    # A method, a block or a script.
    class Body
      # What a label has before the name of its method.
      NESTING = /\A(?:(?:block|rescue|ensure) (?:\(\d+ levels\) )?in )*/
      # As the sampler tells them from the user's own files.
      LIBRARY = %r{<internal:|/gems/|/lib/ruby/}
      # A template is known by its file, or by the name that Action View or Tilt makes up for its method.
      TEMPLATE = /\.(erb|rhtml|haml|slim|jbuilder|builder|rabl)\z/
      GENERATED = /(\A| )(_\w+__+\d+_\d+|__tilt_\d+)\z/

      attr_reader :label, :path, :line, :times, :codes, :spots, :inliners
      attr_accessor :owner

      def initialize(name)
        label, path, line = name.match(/\A(.*)@(.*):(-?\d+)\z/).captures
        @label = Explain.decode(label)
        @path = Explain.decode(path)
        @line = line.to_i
        @times = Hash.new(0)
        @codes = []
        @inliners = []
        @spots = Hash.new { |spots, number| spots[number] = Spot.new(self, number) }
      end

      # Line 0 is that of an instruction which has none.
      def spot_on(number) = spots[number.zero? ? line : number]

      def time = times.values.sum

      # With what its lines spend in gems and in Ruby's own library.
      def total = spots.values.sum(&:total)

      def own? = !LIBRARY.match?(path.b)

      def title
        return "#{label.scrub[NESTING]}#{template}" if TEMPLATE.match?(path.b) || GENERATED.match?(label.b)

        label.scrub.sub(NESTING) { "#{_1}#{owner&.scrub}" }
      end

      def regions = codes.select(&:region?)

      def blocks = codes.reject(&:region?)

      private

      def template = path.scrub[%r{.*/views/(.+)}m, 1] || File.basename(path.scrub)
    end

    # One line of a body.
    class Spot
      # `callees` has the time in C methods and `libraries` that in Ruby methods which are not the user's, by name.
      attr_reader :body, :line, :times, :callees, :libraries, :sites, :inlined, :findings

      def initialize(body, line)
        @body = body
        @line = line
        @times = Hash.new(0)
        @callees = Hash.new(0)
        @libraries = Hash.new(0)
        @sites = {}
        @inlined = []
        @findings = []
      end

      def charge(kind, time)
        times[kind] += time
        body.times[kind] += time
      end

      def total = times.values.sum + libraries.values.sum
    end

    # In bytes: a guard this soon after a call tests its result.
    RESULT_GUARD = 48
    # The instructions that call, on x86-64 and on arm64.
    CALLS = %w[call bl blr].freeze

    Code = Struct.new(:kind, :addresses, :pc, :spot, :listing, :nodes, :exits, :time, :surveyed)

    # A block version, its glue, or a region. `exits` has the spot of each of a region's, in order. Code is
    # `surveyed` if it is from before the window. Then it has no IR or graph, and only a region has a listing.
    class Code
      def region? = kind == "region"

      def fresh? = !surveyed

      def ir = listing && Explain.decode(listing.first)

      def assembly = listing && Explain.decode(listing.last)

      # An estimate, in a region: where the nearest jump to an exit would leave.
      def spot_at(address)
        jumps_around(address).min_by { |at, _| (at - address).abs }&.last || spot
      end

      # A surveyed block's addresses can take in another method's glue. `top` is what the frame says.
      def spot_under(address, top) = surveyed && !region? && top && top.body != spot.body ? top : spot_at(address)

      # Of the call that returns to `address`. `top` is what the frame says, which holds unless the guards disagree.
      def caller_at(address, top)
        around = jumps_around(address)
        result = around.find { |at, _| (at - address).between?(0, RESULT_GUARD) }
        result&.last || (around.any? { |_, other| other.body == top.body } ? top : spot_at(address))
      end

      # Whether one of its calls returns there. The calls of a region's exits never return.
      def returns_to?(address) = (@returns ||= find_returns).include?(address)

      private

      def instructions = assembly.to_s.lines.map(&:split)

      def find_returns
        code = instructions
        exit_call = code.last&.drop(1) if region?
        calls = code.each_cons(2).select { |call, _| CALLS.include?(call[1]) && call.drop(1) != exit_call }
        calls.map { |_, after| after.first.hex }
      end

      def jumps_around(address)
        after = jumps.bsearch_index { |at, _| at > address } || jumps.size
        jumps[[after - 1, 0].max, 2]
      end

      def jumps = @jumps ||= exits.empty? ? [] : find_jumps

      # A region ends with a call for each exit. If the back end has merged or split some, they are spread evenly.
      def find_jumps
        code = instructions
        calls = code.reverse.take_while { |words| words.drop(1) == code.last.drop(1) }.reverse
        spots = calls.each_with_index.to_h { |words, index| [words.first, exits[index * exits.size / calls.size]] }
        code.filter_map { |at, *, target| [at.hex, spots[target]] if spots.key?(target) }
      end
    end
  end
end

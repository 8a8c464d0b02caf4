# frozen_string_literal: true

module Rutile
  module Explain
    # What is slow about one line, and what its author could do. Backticks mark code.
    class Advice
      Tip = Struct.new(:fact, :remedy)

      LOADING = "This is loading, which happens once. A longer run would show what comes after."
      # By the name of a core method.
      CORE_REMEDIES = {
        /\A(Array|Enumerable)#(include\?|member\?|index|find_index|find|detect|assoc|delete)\z/ =>
          "It searches the whole list on every call. Build a `Set` or a `Hash` once, and look there.",
        /\A(Array|Enumerable)#(any|all|none|one)\?\z/ =>
          "It goes through the list on every call. If it looks for one item, build a `Set` or a `Hash` once.",
        /\AKernel#(Integer|Float)\z/ => "If it often raises, pass `exception: false`, since exceptions are costly.",
        /\A(String|Array)#\+\z/ => "It copies both sides every time. Append to one of them with `<<` or `concat`.",
        /\A(Hash#merge|Kernel#(dup|clone))\z/ => "It makes a copy every time. Change one object in place.",
        /\ARegexp(\.|#initialize)/ => "It compiles a pattern every time. Keep the `Regexp` in a constant.",
        /\A(Regexp#(match|=~)|String#(match|=~))\z/ => "If you need no captures, `match?` builds no `MatchData`.",
        /#(sort|sort_by|uniq)!?\z/ => "Do it once, outside the loop. For one item, `min` or `max` needs no sort.",
        /\AHash#(keys|values|to_a)\z/ => "It builds an Array every time. Ask the Hash itself, with `key?` or `each`.",
        /#(eval|instance_eval|class_eval|module_eval)\z/ => "A string is compiled every time. Use a method or a block.",
        /#(raise|backtrace|caller|caller_locations)\z/ => "Backtraces are costly. Return a value for the common case.",
        /[#._]require(_relative)?\z/ => LOADING
      }.freeze
      REMEDIES = {
        "ManyReceivers" => "Group the objects by class, or give the commonest class a call of its own.",
        "DoubleSplat" => "Name the keywords in the call, or pass the Hash as a plain argument.",
        "Splat" => "Pass the Array itself, or name the arguments.",
        "Super" => "Call `super` from a method made by `def`, with named arguments.",
        "Forwarding" => "Name the arguments that are passed on.",
        "Yield" => "Pass a literal block, or write the loop where it is used.",
        "Other" => "Plain arguments to a public method that is not refined can be called directly.",
        "tracing" => "Turn off the `TracePoint`, debugger or coverage tool.",
        "memory_limit" => "Raise `--mem-size`.",
        "declined" => "Split the method, or stop excluding it.",
        "stack_limit" => "Use a loop in place of the deep recursion.",
        "fault" => "This is a fault in Rutile. Please report it.",
        "invalidation" => "Do that once, as the program starts.",
        "deopt" => "Keep the values on this line to one kind."
      }.freeze
      FACTS = { "slow_call" => "A call here took the VM's slow path", "exit" => "Code left for the interpreter here",
                "deopt" => "Optimized code gave up here", "invalidation" => "This line threw code away" }.freeze
      # Fewer than these cost nothing. Some exits are how tier 2 learns.
      NOTABLE = { "slow_call" => 10_000, "exit" => 1000, "deopt" => 500, "invalidation" => 20 }.freeze
      # The share of a line's time that makes something a cause of it.
      CAUSE = 0.2

      def self.number(count) = count.to_s.gsub(/(?<=\d)(?=(\d{3})+\z)/, ",")

      def self.notable?(finding) = finding.times >= NOTABLE.fetch(finding.kind) && finding.reason != "interrupt"

      def initialize(spot)
        @spot = spot
      end

      def tips
        found = [*c_method, *library, *collector, *findings, *shapes]
        found.empty? ? [plain] : found
      end

      private

      def share(time) = "#{(100.0 * time / @spot.total).round}% of this line's time"

      def cause?(time) = time.to_i.positive? && time >= CAUSE * @spot.total

      def remedy(name) = CORE_REMEDIES.find { |pattern, _| pattern.match?(name.scrub) }&.last

      def c_method
        name, time = @spot.callees.max_by(&:last)
        return [] unless cause?(time)

        [Tip.new("#{share(time)} is in `#{name}`, which is written in C.",
                 remedy(name) || "Rutile cannot speed that up. Call it less, or on less data, or keep its result.")]
      end

      def library
        return [] unless cause?(time = @spot.libraries.values.sum)

        body, most = @spot.libraries.max_by(&:last)
        fact = "#{share(time)} is in a gem or in Ruby's library"
        usual = @spot.body.label == "<top (required)>" ? LOADING : "Call it less often, or keep its result."
        return [Tip.new("#{fact}, spread over many methods.", usual)] unless cause?(most)

        [Tip.new("#{fact}, most of all in `#{body.title}`.", remedy(body.title) || usual)]
      end

      def collector
        return [] unless cause?(time = @spot.times[:gc])

        [Tip.new("#{share(time)} is garbage collection, which its allocations set off.",
                 "Make fewer objects here: reuse them, or move them out of the loop.")]
      end

      def findings
        @spot.findings.select { Advice.notable?(_1) }.map do |finding|
          Tip.new("#{FACTS.fetch(finding.kind)} #{Advice.number(finding.times)} times: #{finding.words}.",
                  REMEDIES[finding.reason] || REMEDIES[finding.kind])
        end
      end

      def shapes
        return [] if @spot.sites.values.none? { |site| site.shapes > 3 }

        [Tip.new("The objects here have many different layouts of instance variables.",
                 "Set every instance variable in `initialize`, in one order.")]
      end

      # Compiled code calls some core methods without a frame, so no sample names them.
      def routine
        names = @spot.sites.values.map { |site| "#{site.types.dig(0, 0)}##{site.name.scrub}" }
        if (name = names.find { remedy(_1) })
          Tip.new("The time is in the VM's own routines, probably in `#{name}`.", remedy(name))
        else
          Tip.new("The time is in the VM's own routines, such as those for Strings, Arrays and Hashes.",
                  "Build fewer of them here, or run this line less often.")
        end
      end

      def plain
        if @spot.body.codes.empty?
          Tip.new("The interpreter ran this line: its method was not compiled.", "Move a long loop into a method.")
        elsif @spot.times.max_by(&:last)&.first == :vm
          routine
        else
          Tip.new("This line runs as machine code, with no slow path.", "Only running it less often would help.")
        end
      end
    end
  end
end

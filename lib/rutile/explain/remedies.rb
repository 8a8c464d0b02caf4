# frozen_string_literal: true

module Rutile
  module Explain
    # What an author could do about each cause. Backticks mark code.
    module Remedies
      LOADING = "This is loading, which happens once. A longer run would show what comes after."
      # By the name of a core method.
      FOR_METHODS = {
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
      # By the reason of a finding, or else by its kind.
      FOR_FINDINGS = {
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

      def self.for_method(name) = FOR_METHODS.find { |pattern, _| pattern.match?(name.scrub) }&.last

      def self.for_finding(finding) = FOR_FINDINGS[finding.reason] || FOR_FINDINGS[finding.kind]
    end
  end
end

# frozen_string_literal: true

require_relative "rutile/installation"
require_relative "rutile/options"
require_relative "rutile/version"
require_relative "rutile/yjit"

# A JIT compiler for stock CRuby.
module Rutile
  @enabled = false
  @problem = nil

  DISABLED = "it is turned off by --disable"
  private_constant :DISABLED

  begin
    unless (@load_problem = Installation.platform_problem)
      require Installation::LIBRARY
      require_relative "rutile/witnesses"
      private_constant :Native
    end
  rescue LoadError => e
    @load_problem = Installation.load_problem(e)
  end

  class << self
    # Starts Rutile, and returns whether it is running. The options are those of RUTILE_OPTS, which they override:
    # `call_threshold: 1` is `--call-threshold=1`. A wrong one raises ArgumentError.
    #
    # If Rutile cannot start, it says why on standard error, once, and the program goes on without it.
    def enable(**options)
      check(Options.for_keywords(options)) unless options.empty?
      return @enabled if @enabled || @problem

      problem = start(options)
      $stderr.write("rutile: not enabled: #{problem}\n") if problem && problem != DISABLED
      @enabled
    end

    def enabled? = @enabled

    # The counters, by name. They are all zero until Rutile starts.
    def stats = @load_problem ? {} : Native.stats

    # Records this process, with all its threads, while the block runs, and returns the block's value. It then writes
    # the page of `rutile explain` to `output`. A path that cannot be written raises ArgumentError.
    #
    # If Rutile is not running, or the process is being recorded already, it says so and only runs the block.
    def explain(output: nil)
      raise ArgumentError, "Rutile.explain needs a block; explain_for takes a number of seconds" unless block_given?

      opened = window.open(output)
      yield
    ensure
      opened&.close_now
    end

    # The same for the next `seconds`. It returns at once with a Thread, whose value is the page's path, or with nil.
    def explain_for(seconds, output: nil)
      is_valid = seconds.is_a?(Numeric) && seconds.real? && seconds.positive? && seconds.finite?
      raise ArgumentError, "seconds must be a number above 0, not #{seconds.inspect}" unless is_valid

      window.open(output)&.close_after(seconds.to_f)
    end

    private

    # Returns the problem, if there is one. Only the first call tries.
    def start(options)
      return @problem if @enabled || @problem

      @problem = options[:disable] || disabled? ? DISABLED : @load_problem || rival || attach(options)
      @enabled = @problem.nil?
      @problem
    end

    # No keyword overrides it, so that it can be relied on.
    def disabled? = Options.in_environment.include?("--disable")

    # Raises ArgumentError unless these are valid options. Without the native library, any will do.
    def check(words)
      return if @load_problem

      result = Native.check(words.join("\n"))
      raise ArgumentError, result unless result == true
    end

    def help = @load_problem ? "      (none, because #{@load_problem})" : Native.help

    def rival
      if defined?(RubyVM::ZJIT) && RubyVM::ZJIT.enabled?
        "ZJIT is on; run without --zjit"
      elsif defined?(RubyVM::RJIT) && RubyVM::RJIT.enabled?
        "RJIT is on; run without --rjit"
      elsif defined?(Ruby::Box) && Ruby::Box.enabled?
        "Ruby::Box is on; run without RUBY_BOX"
      end
    end

    # Returns the problem, if there is one.
    def attach(options)
      on, off = options.partition { |_, value| value }.map { |pairs| Options.for_keywords(pairs) }
      words = Options.in_environment.reject { |word| off.include?(word[/[^=]*/]) } + on.map(&:b)
      signal = Options.value(words, "--explain-signal")
      result = Witnesses.attach(words.join("\n"))
      return result unless result == true

      window.open_on(signal.upcase, words) if signal
      nil
    end

    # Most processes never load it.
    def window
      require_relative "rutile/window"
      Window
    rescue ThreadError # A trap handler cannot load a file, but another thread can.
      Thread.new { window }.value
    end
  end

  if disabled?
    @problem = DISABLED
  elsif !Installation.platform_problem # Elsewhere YJIT keeps its place, and nothing is said.
    RubyVM::YJIT.singleton_class.prepend(Yjit) if RubyVM::YJIT.respond_to?(:enable)
    enable if RubyVM::YJIT.enabled?
  end
end

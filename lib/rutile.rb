# frozen_string_literal: true

require_relative "rutile/installation"
require_relative "rutile/version"
require_relative "rutile/yjit"

# A JIT compiler for stock CRuby 4.0.
module Rutile
  @enabled = false
  @problem = nil

  DISABLED = "it is turned off by --disable"
  private_constant :DISABLED

  begin
    unless (@load_problem = Installation.platform_problem)
      require_relative "rutile/rutile_native"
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
      check(words_for(options)) unless options.empty?
      return @enabled if @enabled || @problem

      problem = start(options)
      $stderr.write("rutile: not enabled: #{problem}\n") if problem && problem != DISABLED
      @enabled
    end

    def enabled? = @enabled

    # The counters, by name. They are all zero until Rutile starts.
    def stats = @load_problem ? {} : Native.stats

    private

    # Returns the problem, if there is one. Only the first call tries.
    def start(options)
      return @problem if @enabled || @problem

      @problem = options[:disable] || disabled? ? DISABLED : @load_problem || rival || attach(options)
      @enabled = @problem.nil?
      @problem
    end

    def words_in_environment = ENV.fetch("RUTILE_OPTS", "").b.split

    # No keyword overrides it, so that it can be relied on.
    def disabled? = words_in_environment.include?("--disable")

    def flag(name) = "--#{name.to_s.tr("_", "-")}"

    def words_for(options)
      options.map { |name, value| [true, false, nil].include?(value) ? flag(name) : "#{flag(name)}=#{value}" }
    end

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
      elsif defined?(Ruby::Box) && Ruby::Box.enabled?
        "Ruby::Box is on; run without RUBY_BOX"
      end
    end

    # Returns the problem, if there is one.
    def attach(options)
      on, off = options.partition { |_, value| value }.map { |pairs| words_for(pairs.to_h) }
      words = words_in_environment.reject { |word| off.include?(word[/[^=]*/]) } + on.map(&:b)
      result = Witnesses.attach(words.join("\n"))
      result unless result == true
    end
  end

  if disabled?
    @problem = DISABLED
  elsif defined?(RubyVM::YJIT)
    RubyVM::YJIT.singleton_class.prepend(Yjit) if RubyVM::YJIT.respond_to?(:enable)
    enable if RubyVM::YJIT.enabled?
  end
end

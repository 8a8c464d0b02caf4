# frozen_string_literal: true

module Rutile
  # Turns options as people type them into one word each, of the form `--name` or `--name=value`.
  module Options
    # Those whose value can be the next word. They must be known even where the native library is missing.
    VALUED = %w[--call-threshold --max-versions --max-tier --opt-threshold --max-regions --fail-guards --mem-size
                --exclude --only-listed --list-compiled --record --explain-signal --explain-seconds
                --explain-dir --debug-file].freeze
    # The spaces in a backtrace's name for a block do not end a word.
    WORD = /(?:(?:block|rescue|ensure)(?: \(\d+ levels\))? in |:in |\S)+/

    class << self
      def in_environment
        text = ENV.fetch("RUTILE_OPTS", "").b
        return [] if text.empty?

        words = text.scan(WORD)
        options = []
        options << shift(words) until words.empty?
        options
      end

      # Takes one option from the front of `words`.
      def shift(words, valued = VALUED)
        name, equals, value = words.shift.b.partition("=")
        name = name.downcase.tr("_", "-") if name.start_with?("--")
        is_apart = equals.empty? && valued.include?(name) && words.any? && !words.first.start_with?("--")
        is_apart ? "#{name}=#{words.shift.b}" : name + equals + value
      end

      # A keyword that is false or nil gives the bare name, and an Array repeats the option.
      def for_keywords(keywords)
        keywords.flat_map do |name, value|
          flag = "--#{name.to_s.tr("_", "-")}"
          [true, false, nil].include?(value) ? flag : [value].flatten.map { "#{flag}=#{_1}" }
        end
      end

      # That of the last such option, if there is one.
      def value(options, name) = options.reverse.find { _1.start_with?("#{name}=") }&.delete_prefix("#{name}=")

      # A path or a name as part of an option. Those are split on spaces.
      def escape(text) = text.b.gsub(%r{[^\w./-]}) { |byte| format("%%%02X", byte.ord) }

      def unescape(text) = text.b.gsub(/%\h\h/) { |code| code.delete("%").hex.chr }.force_encoding("UTF-8")
    end
  end
  private_constant :Options
end

# frozen_string_literal: true

require "test_helper"

class RegexpTest < RutileTest
  def test_random_regexps
    program = "load #{File.join(ROOT, "test/programs/regexps.rb").dump}; try_regexps(1500)\n" \
              "p answers(/a/, 0x82a0.chr('Shift_JIS')) # Native code has no answer, so the sites get their frames."
    same_as_interpreter(program).counted("Regexp#match?", "String#match?", stand_in: (4..), compiled_regexp: (1000..))
  end

  def test_texts_that_are_not_ascii_or_are_long
    same_as_interpreter(<<~'RUBY').counted(:compiled_regexp)
      def try(regexp, text) = [regexp.match?(text), text =~ regexp, regexp === text, $~&.to_a]
      texts = ["k", "\u212a", "\u00e9", "\xff", "\xff".b, "k".b, "k".encode("UTF-16LE"), "k".encode("Shift_JIS"), :k, nil,
               "#{"a" * 255}k", "#{"a" * 256}k", "#{"a" * 9000}k", "#{"a" * 254}\n"]
      [/k/i, /\A\w+\z/, /\A.*k/, /[^a]/, /\u00e9/, /k/u, /a$/].each { |regexp| 2.times { texts.each { |text| show { try(regexp, text) } } } }
    RUBY
  end

  def test_a_mismatch_calls_what_the_string_has_for_a_match
    same_as_interpreter(<<~RUBY).counted(:stand_in, :compiled_regexp)
      def lacks(text) = ["a" =~ /a/, text !~ /b/, $~]
      5.times { ["a", "b", :a, nil, 1].each { |text| show { lacks(text) } } }
      class String; def =~(_) = :always; end
      show { lacks("a") }
    RUBY
  end

  def test_a_count_from_the_end
    same_as_interpreter(<<~RUBY).counted(:compiled_regexp)
      p (0..4000).count { /1[01]{9}\\z/.match?(it.to_s(2)) }
    RUBY
  end

  def test_a_failure_clears_the_last_match_and_a_frozen_string_still_raises
    same_as_interpreter(<<~RUBY).counted(:compiled_regexp, :stand_in)
      def after(text) = ["a" =~ /a/, text.gsub(/b/, "c"), $~, "a" =~ /a/, /b/.match?(text), $~, text.gsub!(/b/, "c"), $~]
      5.times { show { after(+"a") }; show { after("a".freeze) }; show { "a".gsub(/b/, 1) } }
    RUBY
  end

  def test_substitutions_and_scans
    taken_in_both_tiers(<<~'RUBY', :stand_in)
      def facts(text) = text && [text, text.encoding, text.valid_encoding?, text.ascii_only?, text.instance_of?(String), text.frozen?]
      def edit(text, regexp, with)
        [facts(text.gsub(regexp, with)), $~, $~&.string.equal?(text), facts(text.sub(regexp, with)), $~, $~&.string.equal?(text),
         facts(text.dup.gsub!(regexp, with)), $~, facts(text.dup.sub!(regexp, with)), $~, text.scan(regexp), $~, $~&.pre_match]
      end
      texts = ["", +"abcab", "a\u00e9b\u20ac".freeze, "a\xffb".b, "ab".encode("US-ASCII"), "ab" * 400, Class.new(String).new("cab"), "\xff"]
      regexps = [/b/, /x*/, /(a)|(b)/, /(?<n>a)(b)?/, /\Ga/, /a\Kb/, /(?=b)/, /.\z/, /(?~b)/, /(?=.\K)/, "b"]
      withs = ["", "-", "\u00e9", "\xfe".b, '<\0\1\2\9>', '\\\\1\\', '\&\z', '\k<n>', "\\`", "-".encode("UTF-16LE"), { "b" => 1 }]
      texts.product(regexps) { |text, regexp| p withs.map { |with| (edit(text, regexp, with) rescue $!).inspect.sum(32) } }
    RUBY
  end

  def test_splitting
    taken_in_both_tiers(<<~'RUBY', :stand_in)
      def cut(text, regexp, limit) = ["z" =~ /z/, limit ? text.split(regexp, limit) : text.split(regexp), $~, $~&.pre_match]
      texts = ["", ",", "a, b,,c,,", ",\u00e9 ,b".b, ",\u00e9 ,b", "a,b " * 30, "\xff,"]
      regexps = [/,/, / /, /\ /, / /i, //, /, */, /,?/, /(,)/, /a\K,/, /\G,/, /(?<=,)b|$/, /x/]
      texts.product(regexps, [nil, 0, 1, 2, 3, -1, 40, 2**40]) { |all| show { cut(*all).then { [it, it[1].map(&:encoding).uniq] } } }
    RUBY
  end

  def test_a_replacement_is_asked_for_a_hash_even_if_nothing_matches
    same_as_interpreter(<<~RUBY).counted(:compiled_regexp, :stand_in)
      def replace(with) = [(+"a").gsub(/z/, with), (+"a").gsub!(/z/, with)]
      5.times { replace("b") }
      %i[respond_to? respond_to_missing? method_missing to_hash].each do |name|
        show { replace(Class.new(String) { define_method(name) { |*| p(name) && nil } }.new("b")) }
      end
      class String; private def to_hash = raise("asked"); end
      show { replace("b") }
    RUBY
  end

  def test_one_substitution_leaves_the_bytes_in_place_for_a_scan_around_it
    taken_in_both_tiers(<<~'RUBY', :stand_in)
      def edit(text, with) = [text.scan(/a/) { text.sub!(/b/, with) }, text.ascii_only?, text.valid_encoding?]
      [3, 100, 400].product(["c", "", "cc", "\u00e9"]) { |count, with| show { edit(+"" << ("ab" * count), with) } }
    RUBY
  end

  def test_what_the_vm_takes_for_a_comment_is_one
    same_as_interpreter(<<~RUBY).counted("Regexp#match?", :compiled_regexp)
      [/(?x:(?-x:a))#b/, /(?x:(?-x:a)b)|#c/].product(["a", "a#b", "z"] * 3) { |regexp, text| p regexp.match?(text) }
    RUBY
  end

  def test_a_regexp_that_takes_exponential_time_still_times_out
    same_as_interpreter(<<~'RUBY').counted("Regexp#match?", :abandoned_match)
      regexp = Regexp.new('\A(?:(?:a|aa|[ab]){1,8}b?){1,6}\z', timeout: 0.01)
      5.times { show { regexp.match?("#{"a" * 60}!") } }
    RUBY
  end

  def test_regexps_that_are_collected_or_moved
    same_as_interpreter(<<~'RUBY').counted(compiled_regexp: 7)
      def count(regexp) = (1..9).count { regexp.match?(it.to_s) }
      300.times do |turn|
        print count(Regexp.new("[0-#{turn % 7 + 1}]"))
        turn % 50 == 0 ? GC.compact : GC.start(full_mark: false)
      end
    RUBY
  end
end

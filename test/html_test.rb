# frozen_string_literal: true

require "test_helper"

class HtmlTest < RutileTest
  def test_escaping_random_strings
    same_as_interpreter(<<~RUBY).counted("CGI::Escape#escapeHTML", "ERB::Escape#html_escape")
      load #{File.join(ROOT, "test/programs/random_strings.rb").dump}
      require "cgi/escape"
      require "erb"
      try_calls({ "CGI.escapeHTML(a)" => %i[text], "ERB::Util.h(a)" => %i[text], "ERB::Util.html_escape(a)" => %i[number] })
      p((0..255).map { |byte| CGI.escapeHTML(byte.chr) })
    RUBY
  end

  def test_a_row_finds_an_extension_that_is_loaded_later
    taken_in_both_tiers(<<~RUBY, "CGI::Escape#escapeHTML")
      p Symbol.all_symbols.map(&:name).grep(/escapeHTM/)
      eval 'require "cgi/escape"; def escape(text) = CGI.escapeHTML(text)'
      20.times { ["a", "<a>", nil].each { |text| show { escape(text) } } }
    RUBY
  end

  def test_a_row_leaves_other_methods_of_its_name_alone
    same_as_interpreter(<<~RUBY).counted("CGI::Escape#escapeHTML")
      require "cgi/escape"
      def escape(text) = CGI.escapeHTML(text)
      3.times { p escape("<a b>") }
      CGI.method(:escapeHTML).owner.alias_method(:escapeHTML, :escape)
      3.times { p escape("<a b>") }
      def CGI.escapeHTML(_) = :own
      3.times { p escape("<a b>") }
    RUBY
  end
end

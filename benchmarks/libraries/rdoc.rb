# frozen_string_literal: true

# Turns pages of RDoc markup into HTML, with RDoc 7.0.

require_relative "../harness/harness"
require_relative "../harness/made_up"
require "rdoc"

made_up = Harness::MadeUp
pages = Array.new(8) do
  Array.new(6) { <<~RDOC }.unshift("= #{made_up.title}\n").join("\n")
    == #{made_up.title}

    #{made_up.paragraph}
    Call +#{made_up.noun}+ on a *#{made_up.noun}* -- it's _never_ <tt>#{made_up.noun}(nil)</tt>.
    See {#{made_up.title}}[#{made_up.url}] for "#{made_up.words(2)}".

    * #{made_up.sentence}
    * #{made_up.sentence}
      1. #{made_up.title}
      2. #{made_up.title}

    [+#{made_up.noun}+] #{made_up.sentence}
    [+#{made_up.noun}+] #{made_up.sentence}

    For example:

      $ #{made_up.noun} --#{made_up.noun} #{rand(100)}

    #{made_up.paragraph}
  RDOC
end
options = RDoc::Options.new

run_benchmark do
  Harness.check_text(pages.map { |page| RDoc::Markup::ToHtml.new(options).convert(page) }.join, 1_114_244_786)
end

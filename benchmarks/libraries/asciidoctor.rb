# frozen_string_literal: true

# Turns the chapters of a manual from AsciiDoc into HTML, with asciidoctor 2.0.

require_relative "../harness/harness"
require_relative "../harness/made_up"
require "asciidoctor"

made_up = Harness::MadeUp
chapters = Array.new(12) do
  header = "= #{made_up.title}\n#{made_up.person}\n:toc:\n:sectnums:\n:product: #{made_up.noun.capitalize}\n"
  Array.new(6) { |number| <<~ASCIIDOC }.unshift(header).join("\n")
    [#part-#{number}]
    == #{made_up.title}

    #{made_up.paragraph}
    {product} isn't *#{made_up.words(2)}* but _#{made_up.noun}_ -- see #{made_up.url}[#{made_up.title}] and <<part-0>>.

    NOTE: #{made_up.sentence}

    * #{made_up.sentence}
    ** Set `#{made_up.noun}`.footnote:[#{made_up.sentence}]
    * #{made_up.sentence}

    .#{made_up.title}
    [source,ruby]
    ----
    #{made_up.noun}.start(limit: #{rand(100)}) # <1>
    ----
    <1> #{made_up.sentence}

    [cols="2,2,1",options="header"]
    |===
    |Name |City |Count
    #{Array.new(3) { "|#{made_up.person} |#{made_up.city} |#{rand(1000)}" }.join("\n")}
    |===

    #{made_up.noun}:: #{made_up.sentence}
  ASCIIDOC
end

run_benchmark do
  Harness.check_text(chapters.map { |chapter| Asciidoctor.convert(chapter, safe: :safe) }.join, 3_029_095_269)
end

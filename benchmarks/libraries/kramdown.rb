# frozen_string_literal: true

# Turns a blog's Markdown posts into HTML, with kramdown 2.5.

require_relative "../harness/harness"
require_relative "../harness/made_up"
require "kramdown"

made_up = Harness::MadeUp
posts = Array.new(12) do
  Array.new(4) { |number| <<~MARKDOWN }.unshift("# #{made_up.title}\n").join("\n")
    ## #{made_up.title}

    #{made_up.paragraph}
    It's **#{made_up.words(2)}**, *not* `#{made_up.noun}` -- see [#{made_up.title}](#{made_up.url}).[^#{number}]

    - #{made_up.sentence}
    - #{made_up.sentence}
      1. #{made_up.title}
      2. ![#{made_up.noun}](#{made_up.url}.png)

    > "#{made_up.sentence}"

    ~~~ ruby
    #{made_up.noun}.each { |item| puts item if item.size < #{rand(100)} }
    ~~~

    | Name | City | Count |
    |:-----|:-----|------:|
    #{Array.new(3) { "| #{made_up.person} | #{made_up.city} | #{rand(1000)} |" }.join("\n")}

    #{made_up.paragraph}

    [^#{number}]: #{made_up.sentence}
  MARKDOWN
end

run_benchmark do
  pages = posts.map { |post| Kramdown::Document.new(post, syntax_highlighter: nil).to_html }
  Harness.check_text(pages.join, 1_487_058_108)
end

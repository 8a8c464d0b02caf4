# frozen_string_literal: true

# Parses a catalogue, queries it with XPath, edits it and writes it out, with rexml 3.4.

require_relative "../harness/harness"
require_relative "../harness/made_up"
require "rexml/document"

made_up = Harness::MadeUp
books = Array.new(150) { |id| <<~XML }
  <book id="b#{id}" category="#{%w[fiction science travel].sample}">
    <title lang="en">#{made_up.title} &amp; #{made_up.noun}</title>
    <author city="#{made_up.city}">#{made_up.person}</author>
    <price currency="EUR">#{rand(5..60)}</price>
    <!-- #{made_up.title} -->
    <summary><![CDATA[#{made_up.sentence}]]></summary>
  </book>
XML
catalogue = %(<?xml version="1.0" encoding="UTF-8"?>\n<catalogue>\n#{books.join}</catalogue>\n)

run_benchmark do
  document = REXML::Document.new(catalogue)
  titles = REXML::XPath.match(document, "/catalogue/book[@category='science']/title").map(&:text)
  document.root.each_element("book") do |book|
    price = Integer(book.elements["price"].text)
    book.add_element("offer", "code" => book.attributes["id"].upcase).text = (price - 5).to_s if price > 30
  end
  output = +""
  document.write(output:, indent: 2)
  Harness.check_text(titles.join + output, 2_571_246_271)
end

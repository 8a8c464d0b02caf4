# frozen_string_literal: true

# Writes Atom feeds, with builder 3.2.

require_relative "../harness/harness"
require_relative "../harness/made_up"
require "builder"
require "time"

made_up = Harness::MadeUp
Entry = Struct.new(:title, :url, :author, :updated, :tags, :summary)
feeds = Array.new(24) do
  entries = Array.new(25) do
    Entry.new("#{made_up.title} & more", made_up.url, made_up.person, made_up.time, Array.new(rand(4)) { made_up.noun },
              "<p>#{made_up.paragraph}</p>")
  end
  [made_up.title, entries]
end

def write_entry(xml, entry)
  xml.entry do
    xml.title entry.title
    xml.link rel: "alternate", href: entry.url
    xml.updated entry.updated.iso8601
    xml.author { xml.name entry.author }
    entry.tags.each { |tag| xml.category term: tag }
    xml.summary entry.summary, type: "html"
  end
end

def atom(title, entries)
  xml = Builder::XmlMarkup.new(indent: 2)
  xml.instruct!
  xml.feed("xml:lang" => "en") do
    xml.title title
    entries.each { |entry| write_entry(xml, entry) }
  end
end

run_benchmark do
  Harness.check_text(feeds.map { |title, entries| atom(title, entries) }.join, 1_782_263_563)
end

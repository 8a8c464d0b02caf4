# frozen_string_literal: true

# Resolves, cleans and matches the links that a crawler finds, with addressable 2.8.

require_relative "../harness/harness"
require_relative "../harness/made_up"
require "addressable/template"
require "addressable/uri"

made_up = Harness::MadeUp
links = Array.new(150) do
  link = [
    "../#{made_up.noun}/#{rand(1000)}?page=#{rand(9)}&utm_source=#{made_up.noun}",
    "/search?q=#{made_up.words(2)}&city=#{made_up.city}",
    "HTTP://WWW.Example.COM:80/#{made_up.noun}/./#{rand(1000)}##{made_up.noun}",
    made_up.url
  ].sample
  [made_up.url, link]
end
resource = Addressable::Template.new("{scheme}://{host}/{kind}/{id}{?page}")
api = Addressable::Template.new("https://api.example.com/v2{/kind,id}{?fields*}")

run_benchmark do
  lines = links.map do |page, link|
    uri = Addressable::URI.join(page, link).normalize
    query = uri.query_values&.reject { |name, _| name.start_with?("utm_") }
    uri.query_values = query
    parts = resource.extract(uri.omit(:fragment))
    "#{uri} #{api.expand(parts.merge("fields" => %w[id name])) if parts}"
  end
  Harness.check_text(lines.join("\n"), 500_028_134)
end

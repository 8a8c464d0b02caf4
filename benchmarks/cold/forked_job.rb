# frozen_string_literal: true

# A worker that loads kramdown and forks for each job, which renders one page. The parent renders nothing, so every job
# starts cold, and what it compiles dies with it. There are many jobs so that the parent's loading cannot hide that.

require_relative "../harness/perturbation"
require "kramdown"
%w[parser/kramdown converter/html utils/entities utils/string_scanner].each { |part| require "kramdown/#{part}" }

page = File.read(File.join(__dir__, "inputs/page.md"), encoding: Encoding::UTF_8)
Integer(ENV.fetch("JOBS", 40)).times do
  page.split # a worker allocates too, so jobs meet the collector at every point of its cycle, and not all at one
  job = fork do
    puts Kramdown::Document.new(page, syntax_highlighter: nil).to_html
    $stdout.flush
    exit!(true)
  end
  abort "a job failed" unless Process.wait2(job).last.success?
end

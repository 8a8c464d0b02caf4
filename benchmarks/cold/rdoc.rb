# frozen_string_literal: true

# The `rdoc` command makes a site of one page. The page is then printed, so that engines can be compared.

require_relative "../harness/perturbation"
require "tmpdir"

Dir.chdir(File.join(__dir__, "inputs"))
Dir.mktmpdir("rutile-bench") do |scratch|
  ARGV.replace(["--quiet", "--op", "#{scratch}/site", "page.rdoc"])
  load Gem.activate_bin_path("rdoc", "rdoc")
  puts File.read("#{scratch}/site/page_rdoc.html")
end

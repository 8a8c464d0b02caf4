# frozen_string_literal: true

# A signed-in user reads Redmine 6.0: issues, their lists and histories, the wiki, reports and the API.
# docs/benchmarking.md says what REDMINE must hold.

require_relative "../harness/harness"
require "fileutils"
require "tmpdir"

home = ENV.fetch("REDMINE") { abort "set REDMINE to the folder that has Redmine's app/, gems/ and seed.sqlite3" }
home = File.expand_path(home)
%w[app/config/environment.rb seed.sqlite3].each { File.exist?("#{home}/#{it}") or abort "#{home} has no #{it}" }
scratch = Dir.mktmpdir("rutile-bench")
Harness.at_own_exit { FileUtils.rm_rf(scratch) }
FileUtils.cp("#{home}/seed.sqlite3", scratch)
ENV.update("RAILS_ENV" => "production", "DATABASE_URL" => "sqlite3:#{scratch}/seed.sqlite3", "TZ" => "UTC",
           "REDMINE_LOG" => File::NULL, "GEM_PATH" => ["#{home}/gems", *Gem.path].join(File::PATH_SEPARATOR))
Gem.clear_paths
Encoding.default_external = Encoding::UTF_8
Dir.chdir("#{home}/app")
require "#{home}/app/config/environment"

# The clock runs on from the day of the data, with no stub in the way of `Time.now`'s callers.
today = Rails.configuration.x.now.to_date
User.define_method(:today) { today }

browser = ActionDispatch::Integration::Session.new(Rails.application)
browser.get("/login")
token = browser.response.body[/name="authenticity_token" value="([^"]+)"/, 1]
browser.post("/login", params: { username: "jsmith", password: "jsmith", authenticity_token: token })
Harness.check(browser.response.status, 302)
headers = { "HTTP_COOKIE" => browser.response.cookies.map { |name, value| "#{name}=#{CGI.escape(value)}" }.join("; "),
            "HTTP_X_REDMINE_API_KEY" => User.find_by!(login: "jsmith").api_key }

project = Project.find("ecookbook")
issues = project.issues.order(id: :desc).each_slice(50).map(&:first).first(6)
articles = project.wiki.pages.where("title LIKE 'Guide%'").reorder(:id).first(3)
# Each page, and some text that it must have.
pages = {
  "/projects/ecookbook" => project.name, "/projects/ecookbook/issues" => "issue-", "/my/page" => "My page",
  "/projects/ecookbook/issues?set_filter=1&group_by=tracker&sort=priority:desc&page=2" => "issue-",
  "/projects/ecookbook/activity" => "Activity", "/projects/ecookbook/time_entries" => "time-entry-",
  "/projects/ecookbook/issues/new" => "issue_subject", "/search?q=invoice+timeout" => "highlight",
  "/issues.json?limit=25" => "total_count", "/projects/ecookbook/issues.atom" => "<entry>",
  **issues.to_h { ["/issues/#{it.id}", it.subject] },
  **articles.to_h { ["/projects/ecookbook/wiki/#{it.title}", it.pretty_title] }
}

run_benchmark do
  pages.each do |path, text|
    status, _, body = Rails.application.call(Rack::MockRequest.env_for(path, headers))
    page = +""
    body.each { page << it }
    body.try(:close)
    Harness.check([path, status, page.include?(text)], [path, 200, true])
  end
end

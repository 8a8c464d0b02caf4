# frozen_string_literal: true

require "digest"
require "json"
require_relative "runner"

module Conformance
  # The interpreter's results, kept on disk for as long as the Ruby, the file and the way it is run stay the same.
  class Baseline
    LIMIT = 600 * Runner::SLOWDOWN

    def initialize(tree, cache)
      @tree = tree
      @cache = cache
    end

    def fetch(suite, file)
      path = path_for(suite, file)
      return Run.new(*JSON.load_file(path)) if File.exist?(path)

      run = Runner.new(@tree).run(suite, file, {}, LIMIT)
      if run.abnormal
        warn "warning: #{file}: the interpreter itself #{run.abnormal}; not cached"
      else
        File.write("#{path}.#{Process.pid}", JSON.generate([run.tests, nil, run.seconds]))
        File.rename("#{path}.#{Process.pid}", path)
      end
      run
    end

    private

    def path_for(suite, file)
      texts = ["reporter.rb", file].map { File.binread("#{@tree}/#{_1}") }
      key = [RbConfig.ruby, RUBY_DESCRIPTION, Process.euid, suite.arguments, file, texts]
      "#{@cache}/#{Digest::SHA256.hexdigest(key.inspect)}.json"
    end
  end
end

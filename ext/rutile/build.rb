# frozen_string_literal: true

require "fileutils"
require "open3"
require "tmpdir"

require_relative "../../lib/rutile/installation"

module Rutile
  # Builds the native library of a source gem. If it cannot, it leaves the cause for Rutile to give at run time.
  module Build
    ROOT = File.expand_path("../..", __dir__)
    CARGO_ARGUMENTS = %w[build --release --package rutile --lib --target-dir target --color never].freeze
    REMEDY = "run `gem pristine rutile` or `bundle pristine rutile`"

    class << self
      def run
        return if Installation.platform_problem

        FileUtils.rm_f(Installation::BUILD_PROBLEM)
        # Not in the system's temporary folder: Cargo obeys the settings that it finds in any folder above.
        problem = Dir.mktmpdir("workspace", __dir__) do |workspace|
          stage(workspace)
          compile(workspace)
        end
        File.write(Installation::BUILD_PROBLEM, "#{problem}\n") if problem
      end

      private

      # The gem has no xtask, and Cargo refuses a workspace that lacks a member.
      def stage(workspace)
        FileUtils.cp_r(%w[.cargo Cargo.lock crates].map { |name| File.join(ROOT, name) }, workspace)
        manifest = File.binread(File.join(ROOT, "Cargo.toml")).sub(/^members = \[.*?\]/m, 'members = ["crates/*"]')
        File.binwrite(File.join(workspace, "Cargo.toml"), manifest)
      end

      # Returns the problem, if there is one.
      def compile(workspace)
        output, status = Open3.capture2e("cargo", *CARGO_ARGUMENTS, chdir: workspace, binmode: true)
        puts output
        status.success? ? install(workspace) : failure(output[/^error\b:? *(.*)/, 1] || status)
      rescue Errno::ENOENT
        "cargo was not on PATH when the gem was installed; install Rust, then #{REMEDY}"
      rescue SystemCallError => e
        failure(e.message)
      end

      # By renaming: writing into an earlier library would corrupt the processes that have it mapped.
      def install(workspace)
        # There is one more level if Cargo's settings name a target.
        library = Dir.glob("target/{,*/}release/librutile.so", base: workspace).first
        return failure("cargo made no librutile.so") unless library

        File.rename(File.join(workspace, library), Installation::LIBRARY)
        nil
      end

      def failure(cause) = "its build failed when the gem was installed (#{cause}); fix that, then #{REMEDY}"
    end
  end
end

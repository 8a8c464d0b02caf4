# frozen_string_literal: true

# The base of the shop's models.
class ApplicationRecord < ActiveRecord::Base
  primary_abstract_class

  # Runs the block and undoes its writes, so that no answer depends on an earlier request. Writers queue for a file,
  # because SQLite would wait for its own lock without letting other threads run.
  def self.rehearse
    File.open(File.join(ENV.fetch("SOAK_DIR"), "writer.lock"), "w") do |lock|
      lock.flock(File::LOCK_EX)
      transaction do
        yield
        raise ActiveRecord::Rollback
      end
    end
  end
end

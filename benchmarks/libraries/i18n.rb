# frozen_string_literal: true

# Translates and localizes the texts of a shop's pages, with plurals and fallbacks, with i18n 1.14.

require_relative "../harness/harness"
require_relative "../harness/made_up"
require "date"
require "i18n"

made_up = Harness::MadeUp
LOCALES = %i[en de fr de-AT].freeze
labels = Array.new(60) { "#{made_up.noun}_#{made_up.noun}" }.uniq

I18n::Backend::Simple.include(I18n::Backend::Fallbacks)
I18n.available_locales = LOCALES
I18n.fallbacks = [:en]
%i[en de fr].each do |locale|
  translated = locale == :en ? labels : labels.sample(45)
  I18n.backend.store_translations(
    locale,
    shop: {
      labels: translated.to_h { |label| [label, made_up.title] },
      greeting: "#{made_up.title}, %<name>s!",
      shipping: "#{made_up.title} %<city>s: %<price>.2f",
      cart: { zero: made_up.title, one: "1 #{made_up.noun}", other: "%<count>d #{made_up.noun}s" }
    },
    date: { formats: { long: "%A, %-d %B %Y" }, day_names: Array.new(7) { made_up.noun },
            month_names: [nil, *Array.new(12) { made_up.noun }] },
    time: { formats: { short: "%d.%m. %H:%M" } }
  )
end

visits = Array.new(250) do
  { locale: LOCALES.sample, name: made_up.person, city: made_up.city, items: rand(4), price: rand(2000) / 100.0,
    at: made_up.time, labels: labels.sample(8) }
end

def page(visit)
  [
    I18n.t("shop.greeting", name: visit[:name]),
    I18n.t("shop.cart", count: visit[:items]),
    I18n.t(:shipping, scope: :shop, city: visit[:city], price: visit[:price]),
    I18n.t("shop.banner", default: [:"shop.offer", "Welcome"]),
    I18n.l(visit[:at].to_date, format: :long),
    I18n.l(visit[:at], format: :short),
    *visit[:labels].map { |label| I18n.t("shop.labels.#{label}") }
  ].join("\n")
end

run_benchmark do
  Harness.check_text(visits.map { |visit| I18n.with_locale(visit[:locale]) { page(visit) } }.join, 3_017_864_989)
end

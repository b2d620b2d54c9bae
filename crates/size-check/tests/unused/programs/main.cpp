// Virtual functions, thunks, templates and exceptions, about half of them unused.

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "drivers.h"

struct Sensor {
    virtual ~Sensor() = default;
    virtual int read() = 0;
};

struct Named {
    virtual ~Named() = default;
    virtual std::string name() const { return "a sensor with no name of its own"; }
};

struct Timeout : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// It is caught and never thrown, so only an exception table refers to its type.
struct Brownout {
    int millivolts;
};

struct Thermometer : Sensor, Named {
    int read() override
    {
        if (input < 0)
            throw Timeout("the thermometer does not answer");
        return input * 5 / 9;
    }
};

struct Barometer : Sensor, Named {
    std::vector<int> history;

    int read() override
    {
        history.push_back(int(input));
        std::sort(history.begin(), history.end());
        return history.at(history.size() / 2);
    }
    std::string name() const override { return "barometer " + std::to_string(history.size()); }
};

std::unique_ptr<Sensor> make_barometer() { return std::make_unique<Barometer>(); }

int count_words(const std::vector<std::string> &words, const std::function<bool(int)> &accepts)
{
    std::map<std::string, int> counts;
    for (const auto &word : words)
        if (!accepts(++counts[word]))
            throw std::out_of_range(word);
    return counts.size();
}

std::string name_of(Sensor &sensor) { return dynamic_cast<Named &>(sensor).name(); }

static std::vector<int> readings(4);
Sensor *volatile sensor = new Thermometer;

int main()
{
    try {
        readings.push_back(sensor->read());
    } catch (const Brownout &brownout) {
        return brownout.millivolts;
    } catch (const std::exception &error) {
        return uart_driver.write(error.what(), 8);
    }
    return run_commands(exercise_traps(readings.back()));
}
